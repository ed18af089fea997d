"""Every host of a run is in every report, and a fleet's trouble fits one screen."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from lab import hosts, playbook
from lab.host_tree import ROCE

ROLE = """
- hosts: all
  gather_facts: false
  {keyword}
  roles: [gpufabric.rdma.verify]
"""


def add(fleet, name, **rail_options):
    host = fleet.add(name)
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE, **rail_options)
    hosts.provision(host)
    return host


def multiply(fleet, count):
    """Replace gpu01 with that many hosts, which all read its snapshot."""
    fleet.play("snapshot", rdma_snapshot_mask=False)
    snapshot = (fleet.output / "gpu01/snapshot.json").rename(fleet.directory / "snapshot.json")
    fleet.hosts = {f"gpu{number:02}": {"rdma_snapshot": str(snapshot)} for number in range(1, count + 1)}


def page(fleet):
    return (fleet.output / "report.html").read_text()


def junit_failures(fleet):
    cases = ElementTree.parse(fleet.output / "junit.xml").iter("testcase")
    return {case.get("name"): case.find("failure") is not None or case.find("error") is not None for case in cases}


def own_lines(run):
    """What we print, without Ansible's banners and its line for each host."""
    ansible = re.compile(r"(PLAY|TASK) |(ok|changed|fatal|skipping): \[|\S+ +: ok=")
    return [line for line in run.output.splitlines() if not ansible.match(line)]


@pytest.mark.parametrize("variable", ["rdma_expected_rails", "ansible_host"])
def test_a_host_whose_variables_cannot_be_templated_does_not_vanish(fleet, variable):
    add(fleet, "broken")
    add(fleet, "good")
    fleet.hosts["broken"][variable] = "{{ nowhere }}"
    fleet.play("verify", fails=True)
    assert fleet.findings("broken", "error") == {"run_failed"}
    assert junit_failures(fleet) == {"broken": True, "good": False}
    assert "1 of 2 hosts passed" in page(fleet)


@pytest.mark.parametrize("keyword", ["strategy: free", "serial: [2, 1]"])
def test_the_role_reports_every_host_however_the_play_runs(fleet, keyword):
    add(fleet, "a", odd={1: {"rate": 200}})
    add(fleet, "b")
    add(fleet, "c")
    (fleet.directory / "own.yml").write_text(ROLE.format(keyword=keyword))
    fleet.play(fleet.directory / "own.yml", fails=True)
    assert junit_failures(fleet) == {"a": True, "b": False, "c": False}
    assert "2 of 3 hosts passed" in page(fleet)


def test_after_a_limit_the_others_stay_and_still_count_as_peers(fleet):
    for name in ("a", "b"):
        add(fleet, name)
    slow = add(fleet, "c", rate=200)
    fleet.play("verify", fails=True)
    retry = fleet.output / "retry.txt"
    assert retry.read_text() == "c\n"

    run = fleet.play("verify", "--limit", f"@{retry}", fails=True)
    assert fleet.findings("c", "error") == {"rate_low"}
    assert "1 host: 1 failed." in run.text
    assert "2 of 3 hosts passed" in page(fleet)

    for name in ("mlx5_0", "mlx5_1"):
        slow.write(f"/sys/class/infiniband/{name}/ports/1/rate", "400 Gb/sec (4X NDR)")
    assert "c: failed to passed; gone: rate_low" in fleet.play("verify", "--limit", f"@{retry}").text
    assert not retry.exists()


def test_24_hosts_with_one_fault_fit_one_screen(fleet):
    add(fleet, "gpu01").files("/sys/class/infiniband/mlx5_1/ports/1", state="1: DOWN", phys_state="2: Polling")
    multiply(fleet, 24)
    run = fleet.play("verify", fails=True)
    assert len(own_lines(run)) <= 70
    assert "ERROR port_down (mlx5_1:1) on gpu[01-24]" in run.output
    assert run.output.count("Remedy:") == 1
    assert "24 hosts: 24 failed." in run.output
    # Only Ansible's recap, with its line for each host, comes after the summary.
    assert len(run.output.partition("24 hosts: 24 failed.")[2].splitlines()) <= 24 + 10


def test_the_plan_for_24_bare_hosts_fits_one_screen(fleet):
    host = fleet.add("gpu01")
    hosts.hgx(host)
    hosts.load(host, "mlx5_core")
    multiply(fleet, 24)
    run = fleet.play("plan")
    assert len(own_lines(run)) <= 70
    for part in ("== gpu[01-24]: ", "doca-ofed", "nvidia-open", "/etc/nccl.conf", "24 to reboot"):
        assert part in run.text


@pytest.mark.parametrize("name", ["plan", "verify", "snapshot", "kubernetes"])
def test_a_mistyped_variable_is_named_with_its_nearest_match(fleet, name):
    add(fleet, "node")
    run = fleet.play(name, rdma_snapshot_masked=True, fails=name in ("plan", "snapshot"))
    assert "Did you mean rdma_snapshot_mask?" in run.text
    assert not (fleet.output / "node/snapshot.json").exists()


def test_a_failed_snapshot_leaves_no_old_one(fleet):
    add(fleet, "node")
    fleet.play("snapshot")
    fleet.play("snapshot", rdma_expected_rails="many", fails=True)
    assert not (fleet.output / "node/snapshot.json").exists()


def test_with_a_json_callback_standard_output_is_json(fleet):
    add(fleet, "node")
    (fleet.directory / "as_json.py").write_text(
        "from ansible.plugins.callback import CallbackBase\n"
        "class CallbackModule(CallbackBase):\n"
        "    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, 'stdout', 'as_json'\n"
        "    def v2_playbook_on_stats(self, stats):\n"
        "        self._display.display('{}')\n"
    )
    env = playbook.environment(ANSIBLE_CALLBACK_PLUGINS=str(fleet.directory), ANSIBLE_STDOUT_CALLBACK="as_json")
    argv = ["ansible-playbook", "-i", fleet.inventory(), "gpufabric.rdma.verify"]
    done = subprocess.run(
        argv, cwd=fleet.directory, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == {}
    assert "1 host: 1 passed." in done.stderr


@pytest.mark.parametrize("name", ["plan", "site"])
@pytest.mark.parametrize("password", ["ab/s3cret", "s3cret{#", "s3cret{{"])
def test_a_password_that_breaks_an_address_or_a_template_is_not_shown(fleet, name, password):
    add(fleet, "node")
    fleet.hosts["node"]["rdma_proxy"] = f"http://ops:{password}@127.0.0.1:9"
    run = fleet.play(name, "-vvv", fails=True)
    assert "rdma_proxy" in run.text
    assert "s3cret" not in run.output
    assert not any("s3cret" in path.read_text() for path in fleet.output.rglob("*") if path.is_file())
