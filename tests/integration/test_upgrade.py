"""The collection, installed away from the checkout: on a guest that a release provisioned, and on a bare host."""

import pytest

from lab import playbook, release
from lab.container import START_JOB
from lab.guest import Guest
from lab.playbook import report
from plugins.module_utils._gpufabric import paths
from released.changes import CHANGED_FILES

DRAIN = {"rdma_drain": "command", "rdma_drain_command": "touch /root/drained", "rdma_resume_command": "true"}


@pytest.fixture(scope="module", params=release.RELEASES)
def machine(request, tmp_path_factory):
    with Guest.running("gpufabric-upgrade") as guest:
        directory = tmp_path_factory.mktemp("released")
        env = release.unpacked(directory, request.param)
        playbook.play("site", guest.directory / "inventory.json", cwd=directory, env=env)
        assert "state" not in guest.shell("cat /var/lib/gpufabric/ofed.json")  # as only those releases wrote it
        yield guest


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return release.repository(tmp_path_factory.mktemp("source"))


def test_from_the_tarball_a_busy_guest_gets_files_and_no_drain_or_reboot(play, machine, node, source, tmp_path):
    boots = machine.boots()
    machine.shell(f"{START_JOB} && touch /run/before")
    play("site", env=release.installed(release.tarball(source, tmp_path), tmp_path), **DRAIN)
    # Verification keeps these two records.
    written = set(machine.shell("find /etc /usr/local /var/lib/gpufabric -type f -newer /run/before").split())
    written -= {paths.COUNTER_RECORD, paths.SELFTEST_RECORD}
    assert written
    assert written <= CHANGED_FILES
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert machine.boots() == boots
    assert not node.file("/root/drained").exists


def test_from_a_git_url_it_then_has_nothing_to_do(play, source, tmp_path):
    assert play("site", env=release.installed(f"git+file://{source}", tmp_path)).count("changed") == 0


def test_what_is_installed_provisions_a_bare_host(containers, source, tmp_path):
    (bare,), inventory = containers("bare")
    env = release.installed(release.tarball(source, tmp_path), tmp_path)
    playbook.play("site", inventory, cwd=tmp_path, env=env)
    assert bare.testinfra().package("nvidia-open").is_installed
    assert report(tmp_path, "bare")["status"] == "passed"
