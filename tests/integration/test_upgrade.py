"""A host that release 0.1.1 provisioned, under today's roles."""

import re
import subprocess

import pytest

from lab.container import START_JOB
from lab.playbook import report
from lab.shell import CHECKOUT, run
from released.changes import CHANGED_FILES

RELEASE = "c65d8ed040a3d8c034adff662db7f3e59baaf9f2"
DRAIN = {"rdma_drain": "command", "rdma_drain_command": "touch /root/drained", "rdma_resume_command": "true"}


@pytest.fixture
def released(tmp_path):
    """The environment in which Ansible finds that release."""
    archive = subprocess.run(
        ["git", "-C", CHECKOUT, "archive", f"--output={tmp_path}/release.tar", RELEASE], check=False
    )
    if archive.returncode:
        pytest.skip("the checkout's history does not reach back to release 0.1.1")
    collection = tmp_path / "ansible_collections/gpufabric/rdma"
    collection.mkdir(parents=True)
    run("tar", "-xf", tmp_path / "release.tar", "-C", collection)
    return {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path)}


def test_it_gets_two_files_and_no_drain(play, machine, node, released, tmp_path):
    assert ": Plan ofed]" in play("site", env=released).output
    machine.shell(START_JOB)
    upgrade = play("site", **DRAIN)
    assert upgrade.count("changed") == 2
    assert set(re.findall(r"^changed: .*item=(\S+)\)", upgrade.output, re.MULTILINE)) < CHANGED_FILES
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert not node.file("/root/drained").exists
