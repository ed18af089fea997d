"""A guest with a real GRUB gets a newer kernel, has the stack removed, and gets it again.

One host's story, in order.
"""

import json

import pytest

from lab import boot_loader, chroot, debian, manual, newer_kernel, playbook
from lab.guest import Guest
from lab.image import kernel
from lab.playbook import finding_ids, report

OFED_SOURCE = "/usr/src/mlnx-ofed-kernel-25.10/mlx_compat.c"
HOOKS = {
    "rdma_drain": "command",
    "rdma_drain_command": "echo drain on $(uname -r) >> /root/calls",
    "rdma_resume_command": "echo resume on $(uname -r) >> /root/calls",
}


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """The stack is installed in a chroot, which takes a fraction of the time."""
    with chroot.copy_of(debian.image_with("grub-pc-bin"), "built-with-grub") as system:
        chroot.build(system, tmp_path_factory.mktemp("output"))
        chroot.make_disk(system)
        with Guest.running("gpufabric-kernel", system=system) as guest:
            boot_loader.use_grub(guest)
            yield guest


@pytest.fixture(scope="module")
def newer(machine):
    return newer_kernel.offer(machine)


@pytest.fixture
def upgrade(play, newer):
    def run(*options, **variables):
        variables = {"rdma_kernel_upgrade": newer, **chroot.MIRRORS, **HOOKS, **variables}
        return play("site", *options, **variables)

    return run


def test_a_kernel_that_no_source_has_stops_preflight(upgrade):
    run = upgrade(rdma_kernel_upgrade="7.0.0-1-amd64", fails=True)
    assert "does not offer linux-headers-7.0.0-1-amd64, linux-image-7.0.0-1-amd64" in run.text
    assert run.count("changed") == 0


def test_check_mode_shows_the_upgrade(upgrade, newer, node):
    assert f"Would install linux-headers-{newer}, linux-image-{newer}" in upgrade("--check").text
    assert not node.file(f"/boot/vmlinuz-{newer}").exists


def test_a_kernel_for_which_ofed_fails_is_taken_away_again(upgrade, newer, machine, tmp_path):
    machine.shell(f"echo '#error too new' >> {OFED_SOURCE}")
    boots = machine.boots()
    upgrade(fails=True)
    machine.shell(f"sed -i '$d' {OFED_SOURCE}")
    (finding,) = (item for item in report(tmp_path, machine.name)["findings"] if item["severity"] == "error")
    first, *_, last = finding["message"].splitlines()
    assert f"for {newer}: " in first
    assert "too new" in first
    assert last == f"What the upgrade installed was removed again, and {kernel()} still runs."
    assert machine.boots() == boots
    assert newer not in machine.shell("cat /boot/grub/grub.cfg")
    assert machine.shell("dpkg --audit") == ""


def test_the_upgrade_takes_one_reboot_between_the_drain_and_the_resume(play, upgrade, newer, machine, tmp_path):
    boots = machine.boots()
    play("verify")
    assert "kernel_update_held" in finding_ids(tmp_path, machine.name)
    command = manual.commands_on(machine.directory / "inventory.json", "docs/second-day.md")[0]
    variables = json.dumps({**chroot.MIRRORS, **HOOKS})
    playbook.command(*command, "-e", variables, cwd=tmp_path)
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert machine.boots() == boots + 1
    assert machine.shell("uname -r; cat /sys/module/nvidia_peermem/initstate").split() == [newer, "live"]
    calls = machine.shell("uniq /root/calls").splitlines()
    assert calls == [f"drain on {kernel()}", f"resume on {newer}"]
    assert "kernel_update_held" not in finding_ids(tmp_path, machine.name)
    assert upgrade(rdma_kernel_upgrade="latest").count("changed") == 0


def test_remove_takes_the_rails_down_and_reboots_without_the_modules(play, machine, node):
    rail = {"interface": "rail1", "address": "198.51.100.2/24"}
    play("site", "--tags=fabric_network", fabric_network_rails=[rail], fabric_network_backend="networkd")
    assert "198.51.100.2" in machine.shell("ip address")
    boots = machine.boots()
    play("remove", rdma_remove_confirm=True)
    assert machine.boots() == boots + 1
    assert "198.51.100.2" not in machine.shell("ip address")
    loaded = {line.split()[0] for line in machine.shell("cat /proc/modules").splitlines()}
    assert loaded & {"nouveau", "nvidia", "mlx_compat"} == {"nouveau"}
    assert node.check_output("find /etc /var/lib /usr/local -name '*gpufabric*'") == ""


def test_a_bare_host_with_a_newer_kernel_waiting_gets_its_modules_and_boots_it_once(play, newer, machine, tmp_path):
    boot_loader.boot_once(machine, kernel())
    boots = machine.boots()
    play("site")
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert machine.boots() == boots + 1
    assert machine.shell("uname -r; cat /sys/module/nvidia_peermem/initstate").split() == [newer, "live"]
