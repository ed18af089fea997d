"""iommu=pt through a real GRUB, on a guest with an emulated IOMMU.

One host's story, in order.
"""

import pytest

from lab import boot_loader, debian, playbook, programs
from lab.guest import Guest

RAIL = "/sys/class/net/rail0/device/.."


@pytest.fixture(scope="module")
def guest():
    with Guest.running("gpufabric-iommu", system=debian.image_with("grub-pc-bin"), iommu=True) as guest:
        boot_loader.use_grub(guest)
        yield guest


@pytest.fixture
def tune(guest, tmp_path):
    def run(passthrough, *options, **variables):
        arguments = [guest.directory / "inventory.json", "--tags", "host_tuning", *options]
        return playbook.play("site", *arguments, cwd=tmp_path, host_tuning_iommu_passthrough=passthrough, **variables)

    return run


@pytest.fixture
def findings(guest, tmp_path):
    def verify():
        guest.pose_as_bare_metal()
        playbook.play("verify", guest.directory / "inventory.json", cwd=tmp_path, fails=None)
        return playbook.finding_ids(tmp_path, guest.name)

    return verify


def test_a_translating_iommu_is_found(guest, findings):
    assert guest.shell(f"cat {RAIL}/iommu_group/type").startswith("DMA")
    assert "iommu_translating" in findings()


def test_check_mode_shows_the_work_and_does_none(guest, tune):
    assert "Would run: update-grub" in tune(True, "--check").text
    assert guest.shell("grep -rls iommu=pt /etc/default /boot/grub/grub.cfg; true") == ""


def test_a_play_on_the_host_itself_leaves_the_reboot_owed(guest, findings):
    guest.shell(
        f"{programs.install_ansible(guest)} && ansible-playbook -i localhost, -c local gpufabric.rdma.site"
        " --tags host_tuning -e 'rdma_hosts=all host_tuning_iommu_passthrough=true ansible_pipelining=true' 2>&1"
    )
    assert "reboot_pending" in findings()
    assert guest.boots() == 2


def test_one_reboot_brings_passthrough_and_keeps_the_other_options(guest, tune, findings):
    tune(True)
    options = guest.shell("cat /proc/cmdline").split()
    assert options.count("iommu=pt") == 1
    assert "lab_rails=ipv4" in options
    assert guest.shell(f"cat {RAIL}/iommu_group/type") == "identity\n"
    assert not {"iommu_translating", "reboot_pending"} & findings()
    assert tune(True).count("changed") == 0
    assert guest.boots() == 3


def test_it_is_taken_off_again_though_that_run_is_killed(guest, tune):
    tune(False, env=playbook.interrupting(before="Write GRUB's configuration"), fails=True)
    tune(False)
    assert guest.shell("grep -rls 'iommu=pt\\|gpufabric' /etc/default /boot/grub/grub.cfg; true") == ""
    assert guest.boots() == 3
