"""The manual's examples: its variables are accepted, its playbooks load, and its read-only commands run."""

import re
import sys
from itertools import pairwise

import pytest
import yaml

from lab import hosts, playbook
from lab.host_tree import ROCE
from lab.manual import PAGES, blocks, commands
from lab.shell import CHECKOUT, sample
from plugins.module_utils._gpufabric.findings import SEVERITY
from plugins.module_utils._gpufabric.settings.variables import normalise

READ_ONLY = ("plan", "air_gap", "verify", "snapshot", "bug_report", "kubernetes", "switches")


EXAMPLES = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]


def assert_each_is_accepted_and_changes_a_default(variables):
    settings = normalise(variables)
    assert all(getattr(settings, name) != getattr(normalise({}), name) for name in variables)


@pytest.mark.parametrize("variables", [example for example in EXAMPLES if isinstance(example, dict)], ids=min)
def test_variables(variables):
    assert_each_is_accepted_and_changes_a_default(variables)


def test_the_variables_of_each_play():
    plays = [entry for example in EXAMPLES if isinstance(example, list) for entry in example if "vars" in entry]
    assert plays
    for play in plays:
        assert normalise(play["vars"]) != normalise({})


def test_plays_and_tasks(tmp_path):
    entries = [entry for example in EXAMPLES if isinstance(example, list) for entry in example]
    plays = [entry if "hosts" in entry else {"hosts": "all", "tasks": [entry]} for entry in entries]
    (tmp_path / "manual.yml").write_text(yaml.safe_dump(plays))
    assert "playbook: " in playbook.play(tmp_path / "manual.yml", "gpu01,", "--syntax-check", cwd=tmp_path).output


def is_read_only(argv):
    return argv[0] == "ansible" or any(f"gpufabric.rdma.{name}" in argv for name in READ_ONLY)


def extra_variables(argv):
    return dict(word.split("=", 1) for option, word in pairwise(argv) if option == "-e")


def without_extra_variables(argv):
    return [word for before, word in pairwise(["", *argv]) if "-e" not in (before, word)]


def distinct_commands():
    """By page, the commands that no earlier page has. One that would change a host is only checked for its syntax."""
    pages = {}
    for page in PAGES:
        for argv in commands(page):
            safe = argv if is_read_only(argv) else [*without_extra_variables(argv), "--syntax-check"]
            if not any(safe in earlier for earlier in pages.values()):
                pages.setdefault(page, []).append(safe)
    return pages


COMMANDS = distinct_commands()


def test_the_variables_on_each_command_line():
    typed = [extra_variables(argv) for page in PAGES for argv in commands(page) if "-e" in argv]
    assert typed
    for variables in typed:
        variables.pop("image_root", None)  # the example inventory's own variable
        assert_each_is_accepted_and_changes_a_default(variables)


@pytest.mark.parametrize("page", COMMANDS, ids=lambda page: page.name)
def test_commands(page, host, tmp_path):
    hosts.hgx(host, ROCE)
    hosts.working_stack(host)
    hosts.apply(host)
    local = f"ansible_connection=local ansible_python_interpreter={sys.executable} rdma_sysroot={host.root}"
    (tmp_path / "hosts.ini").write_text(f"[gpu_nodes]\ngpu0[1:2] {local}\n")
    for name in ("inventory", "examples"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    (tmp_path / "job.log").write_text(sample("field/log-without-host-prefix.txt"))
    for argv in COMMANDS[page]:
        run = playbook.command(*argv, cwd=tmp_path)
        if argv[0] == "ansible":
            assert "nccl_tcp_fallback" in run.output
        elif is_read_only(argv):
            assert run.count("ok") > 0
            if any(word.startswith("inventory/examples/") for word in argv):
                assert set(blocks(page, "text")[0].splitlines()) <= set(run.output.splitlines())
        else:
            assert "playbook: " in run.output


def test_each_finding_that_a_symptom_names_exists():
    rows = re.findall(r"^\| (`.*?) \|", (CHECKOUT / "docs/symptoms.md").read_text(), re.MULTILINE)
    named = set(re.findall(r"\w+", " ".join(rows)))
    assert named
    assert named <= SEVERITY.keys()


def test_ansible_takes_the_starter_configuration(tmp_path):
    env = {"ANSIBLE_CONFIG": str(CHECKOUT / "inventory/ansible.cfg")}

    def shown(*what):
        return playbook.command("ansible-config", "dump", "--only-changed", *what, cwd=tmp_path, env=env).output

    assert re.search(r"DEFAULT_FORKS\(.*inventory/ansible.cfg\) = 50", shown("--type", "base"))
    assert re.search(r"display_ok_hosts\(.*inventory/ansible.cfg\) = False", shown("--type", "callback", "default"))
