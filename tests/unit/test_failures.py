"""A failure's summary has the failing program's own line, and the command to type next."""

import pytest

from lab import hosts
from lab.actions import Controller
from plugins.plugin_utils._controller.reports.failures import failure_text, run_failure

DPKG = """dpkg: error processing package nvidia-dkms (--configure):
 package is in a very bad inconsistent state; you should
 reinstall it before attempting configuration
"""


def item(**result):
    return {"msg": "One or more items failed", "results": [{"changed": True}, {"failed": True, **result}]}


@pytest.mark.parametrize(
    ("result", "line"),
    [
        (item(msg="[Errno 30] Read-only file system: '/etc/nccl.conf'"), "Read-only file system: '/etc/nccl.conf'"),
        (item(msg="non-zero return code", cmd=["cp", "a"], rc=1, stderr="cp: No space left"), "cp: No space left"),
        (item(msg="apt-get failed", stdout="Reading\n" * 200 + DPKG + "Setting up\n" * 200), "you should reinstall it"),
        ({"msg": "Failed to install", "failures": ["No package doca-ofed"]}, "No package doca-ofed"),
        ({"msg": "MODULE FAILURE", "module_stderr": "sudo: a password is required"}, "sudo: a password is required"),
    ],
    ids=["a loop", "a command", "dpkg", "dnf", "sudo"],
)
def test_the_programs_own_line_is_among_the_first(result, line):
    assert line in " ".join(failure_text(result).splitlines()[:2])


def test_a_commands_arguments_are_left_out():
    result = {"msg": "non-zero return code", "cmd": "curl -H x-key:abc", "rc": 7, "stderr": "curl: (7) refused"}
    assert failure_text(result) == "`curl` failed with status 7.\ncurl: (7) refused"


def test_the_remedy_is_the_command_for_that_host(host):
    controller = Controller(
        host, ansible_inventory_sources=["my hosts.ini"], ansible_failed_result={"msg": "It broke."}
    )
    remedy = run_failure(controller.run("rdma_roll", task="failure")).remedy
    assert "`ansible-playbook -i 'my hosts.ini' PLAYBOOK --limit node`" in remedy


@pytest.mark.parametrize(
    ("log", "remedy"),
    [("nv.c:1:1: fatal error: No space left on device", "Free some space"), ("nv.c:9: error: x", "Choose a")],
)
def test_a_build_on_a_full_disk_is_not_blamed_on_the_version(host, log, remedy):
    hosts.dkms_tree(host, "nvidia", "580.178.04", built=False)
    host.write("/var/lib/dkms/nvidia/580.178.04/build/make.log", log)
    assert remedy in Controller(host).look("fail", failure={"msg": "dkms failed"})["msg"]
