"""site, remove, and site again.

One host's story, in order.
"""

import functools

import pytest

from lab import playbook
from lab.container import START_JOB
from lab.packages import IMEX_CONF, OPENIB_CONF

THEIR_CONF = "# Ours, since 2019\r\nNCCL_IB_HCA=mlx5_9\r\nNCCL_DEBUG=WARN\r\n"
LIMITS = "/etc/security/limits.d/90-gpufabric.conf"
STATE = """
dpkg-query --show --showformat='${Package} ${Version} ${Status}\\n'
find /etc /usr/local /var/lib/gpufabric ! -name '*~' ! -name ld.so.cache -printf '%p %m %l\\n' 2>/dev/null
find /etc /usr/local /var/lib/gpufabric ! -name '*~' ! -name ld.so.cache -type f -exec sha256sum {} + 2>/dev/null
ls /lib/modules/*/updates/dkms/* 2>/dev/null; true
"""
# Packages of the operator's own: one that nothing needs any more, and two that need some of ours.
PACKAGE = """
mkdir -p /root/{name}/DEBIAN && cd /root &&
printf 'Package: {name}\\nVersion: 1\\nArchitecture: all\\nMaintainer: lab\\nDescription: lab\\nDepends: {needs}\\n' \\
    > {name}/DEBIAN/control && dpkg-deb --build {name} && dpkg --install {name}.deb
"""


@pytest.fixture(scope="module")
def states(machine):
    """What the host held at each point of the story."""
    machine.shell(f"printf '{THEIR_CONF}' > /etc/nccl.conf && chmod 640 /etc/nccl.conf")
    machine.shell(PACKAGE.format(name="unused", needs="libc6") + "apt-mark auto unused")
    return {"bare": state(machine)}


@pytest.fixture
def site(play, states):
    return functools.partial(play, "site", nccl_adopt=True, host_command_install=True)


@pytest.fixture
def remove(play):
    return functools.partial(play, "remove", rdma_remove_confirm=True)


def last_words(run):
    return run.text_after(task="Fail the hosts on which the removal failed")


def state(machine):
    return set(machine.shell(STATE).splitlines())


def test_on_a_bare_host_there_is_nothing_to_remove(remove, states):
    assert remove().count("changed") == 0


def test_it_needs_a_confirmation(site, remove, machine, states):
    site()
    states["provisioned"] = state(machine)
    assert "pass -e rdma_remove_confirm=true" in remove(rdma_remove_confirm=False, fails=True).text
    assert state(machine) == states["provisioned"]


def test_so_does_the_role_in_a_play_that_turns_check_mode_off(own_play, machine, states):
    run = own_play("  check_mode: false\n  roles: [gpufabric.rdma.rdma_remove]", "--check", fails=True)
    assert "pass -e rdma_remove_confirm=true" in run.text
    assert state(machine) == states["provisioned"]


def test_check_mode_shows_the_work(play, machine, states):
    shown = play("remove", "--check").text
    for work in ("Would remove doca-ofed", "nvidia-persistenced, ucx", "/etc/apt/keyrings/gpufabric-doca.asc"):
        assert work in shown
    assert state(machine) == states["provisioned"]


def test_a_busy_host_is_left_alone(remove, machine, states):
    machine.shell(START_JOB)
    assert "Run this again when the host is idle" in remove().text
    machine.shell("systemctl stop job")
    assert state(machine) == states["provisioned"]


def test_software_that_needs_the_stack_stops_it(remove, machine, states):
    machine.shell(PACKAGE.format(name="site-storage", needs="mlnx-ofed-kernel-dkms"))
    assert "would take site-storage along" in remove(fails=True).text
    machine.shell("dpkg --purge site-storage")
    assert state(machine) == states["provisioned"]


def test_a_held_package_is_named(remove, machine, states):
    machine.shell("apt-mark hold nvidia-open")
    assert "apt-mark unhold nvidia-open" in last_words(remove(fails=True))
    machine.shell("apt-mark unhold nvidia-open")
    assert state(machine) == states["provisioned"]


def test_a_backup_that_cannot_be_written_is_named_and_nothing_is_lost(remove, machine):
    machine.shell("cp -a /etc/nccl.conf /root && echo NCCL_DEBUG_SUBSYS=NET >> /etc/nccl.conf")
    machine.shell("mv /var/backups /root/backups && touch /var/backups && echo '# mine' >> " + LIMITS)
    assert "/var/backups" in last_words(remove(fails=True))
    assert "# mine" in machine.shell(f"cat {LIMITS}")
    machine.shell("rm /var/backups && mv /root/backups /var/backups && mv /root/nccl.conf /etc")


def test_the_host_ends_as_it_began_though_a_run_is_killed(remove, machine, node, states):
    remove(env=playbook.interrupting(before="Rebuild each initramfs without the removed modules"), fails=True)
    remove()
    assert state(machine) == states["bare"]
    assert "gpufabric" not in machine.shell("lsinitramfs /boot/initrd.img-*; ls /etc")
    assert node.check_output("ls /etc/nccl.conf*") == "/etc/nccl.conf"


def test_site_then_ends_as_it_did_the_first_time(site, machine, states):
    site()
    assert state(machine) == states["provisioned"]


def test_what_has_become_the_operators_stays(remove, machine, node):
    machine.shell(PACKAGE.format(name="site-modules", needs="linux-headers-amd64"))
    machine.shell("sed -i 's/WARN/INFO/' /etc/nccl.conf")
    assert "Other software needs linux-headers-" in remove().text
    assert node.package("site-modules").is_installed
    assert not node.package("nvidia-open").is_installed
    assert node.check_output("grep ^NCCL /etc/nccl.conf").split() == ["NCCL_IB_HCA=mlx5_9", "NCCL_DEBUG=INFO"]


def test_a_part_of_the_driver_that_the_operator_added_stays_with_its_settings(site, remove, machine, node):
    site()
    machine.shell(f"apt-get -qy install nvlsm nvidia-imex && echo LOG_LEVEL=1 > {IMEX_CONF}")
    remove()
    assert [node.package(name).is_installed for name in ("nvlsm", "nvidia-imex", "nvidia-open")] == [True, True, False]
    assert node.file(IMEX_CONF).content_string == "LOG_LEVEL=1\n"


def test_an_edited_conffile_is_copied_before_its_package_is_purged(site, remove, machine, node):
    machine.shell("dpkg --purge nvlsm nvidia-imex")
    site()
    machine.shell(f"echo IPOIB_LOAD=no >> {OPENIB_CONF}")
    remove()
    assert not node.file(OPENIB_CONF).exists
    assert node.check_output(f"cat /var/backups/gpufabric{OPENIB_CONF}*").endswith("IPOIB_LOAD=no")
