"""A job's environment, from the profiles of a copy of a host and from a real shell."""

import os
import subprocess

import pytest

from lab import libraries
from lab.shell import CHECKOUT, run, write
from plugins.module_utils._gpufabric.probe import login_shell
from plugins.module_utils._gpufabric.probe.job_environment import read_environment
from plugins.module_utils._gpufabric.probe.tree import Tree

KEY = "NCCL_IB_DISABLE"
SET = f"export {KEY}=1"
EXPORTING = [
    SET,
    f"export NCCL_DEBUG=WARN {KEY}=1",
    f"true; {SET}  # for now",
    f'declare -x {KEY}="1"',
    f"{KEY}=1\nexport {KEY}",
    f"set -a\n{KEY}='1'\nset +a",
    f"export \\\n  {KEY}=1",
    f"if false; then\n  :\nfi\n{SET}",
    f"f() {{\n  return 1\n}}\ncase $# in\n  1) : ;;\nesac\n{SET}",
    f'echo "it\'s $(id -u)" >/dev/null 2>&1\n{SET}',
]
NOT_EXPORTING = [
    f"{KEY}=1",
    f"# {SET}",
    f"if false; then\n  {SET}\nfi",
    f"debug() {{\n  {SET}\n}}",
    f"function debug {{ {SET}; }}",
    f"{SET}\nunset {KEY}",
    f"{SET}\nif true; then unset {KEY}; fi",
    f"false && {SET}",
    f"false &&\n  {SET}",
    f"( {SET} )",
    f"{KEY}=1 true",
    f"[ -d / ] && return\n{SET}",
    f"cat >/dev/null <<EOF\n{SET}\nEOF",
    f"echo '\n{SET}\n' >/dev/null",
]


def value_in(host):
    return {each["key"]: each["value"] for each in read_environment(Tree(str(host.root))).nccl}.get(KEY)


@pytest.mark.parametrize("text", EXPORTING + NOT_EXPORTING)
def test_a_profile_is_read_as_bash_runs_it(host, text):
    host.write("/etc/profile.d/site.sh", text)
    script = f". {host.path('/etc/profile.d/site.sh')}; printenv {KEY}"
    by_bash = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False).stdout.strip()
    assert value_in(host) == (by_bash or None) == ("1" if text in EXPORTING else None)


@pytest.mark.parametrize(
    "files",
    [
        {"/etc/profile": ". /opt/site.sh", "/opt/site.sh": f"{SET}\n. /opt/site.sh"},
        {"/etc/systemd/system.conf.d/site.conf": f'[Manager]\nDefaultEnvironment="A=b" "{KEY}=1"'},
        {"/etc/security/pam_env.conf": f"{KEY} DEFAULT=1"},
        {"/etc/bash.bashrc": f'[ -z "$PS1" ] && return\n{SET}'},
        {"/etc/environment": f"{KEY}=0", "/etc/profile.d/site.sh": f"\ufeff{KEY}=1\r"},
    ],
)
def test_the_other_places_that_reach_a_job(host, files):
    for path, text in files.items():
        host.write(path, text)
    assert value_in(host) == "1"


def test_the_real_shell_is_unprivileged_and_keeps_values_as_text():
    value = "a b; $(id) '\nc"
    assert login_shell.ask_login_shell({"NCCL_X": value}, with_pam=False).environment["NCCL_X"] == value
    assert login_shell._run(["id", "-u"], "nobody").strip() != "0"


def test_a_shell_that_hangs_gives_no_answer(monkeypatch):
    monkeypatch.setattr(login_shell, "_SECONDS", 0.2)
    monkeypatch.setattr(login_shell, "_SCRIPT", f"sleep 30; {login_shell._SCRIPT}")
    assert login_shell.ask_login_shell({}, with_pam=False) is None


def test_libibverbs_is_asked_which_devices_open(host, tmp_path):
    host.nic("mlx5_0", host.socket(0))
    write(tmp_path / "libnvidia-ml.so.1", "damaged")
    variables = libraries.environment(libraries.build(tmp_path, "verbs", "cuda"), host)
    script = f"from {login_shell.__package__}.libraries import *; print(ask_libraries(['mlx5_0', 'mlx5_1'], True))"
    answer = run(os.environ.get("GPUFABRIC_HOST_PYTHON", "python3"), "-c", script, env=variables, cwd=CHECKOUT)
    assert answer.strip() == str(
        {"missing": ["libnvidia-ml.so.1"], "unopened": {"mlx5_1": "libibverbs does not list it"}}
    )
