"""The EL path: real dnf and rpm on Debian, dressed as EL 9, against stand-in repositories.

One host's story, in order.
"""

import functools

import pytest

from lab import enterprise
from lab.image import kernel
from lab.packages import BROKEN_DRIVER

SET = "nvidia-open nvidia-kernel-open-dkms nvidia-persistenced"


@pytest.fixture(scope="module")
def mirror(machine):
    return enterprise.dress(machine)


@pytest.fixture
def site(play, mirror):
    return functools.partial(play, "site", **mirror)


def versions(machine, names):
    return set(machine.shell(f"rpm -q --queryformat '%{{VERSION}} ' {names}").split())


def test_check_mode_on_a_bare_host(site, machine):
    assert site("--check", "--diff").count("changed") > 0
    assert machine.shell("rpm -qa") == ""


def test_the_chain_installs_signed_rpms_and_then_changes_nothing(site, machine):
    site()
    assert versions(machine, "doca-ofed") == {"3.2.3"}
    assert versions(machine, SET) == {"580.178.04"}
    assert versions(machine, "gpg-pubkey")
    module = f"$(modinfo -k {kernel()} -n nvidia_peermem)"
    assert "ib_register_peer_memory_client" in machine.shell(f"modprobe --dump-modversions {module}")
    assert site().count("changed") == 0


def test_an_upgrade_cannot_move_the_driver(machine):
    assert "595.91.07" in machine.shell("dnf --disableplugin=versionlock --assumeno upgrade || true")
    machine.shell("dnf --assumeyes upgrade")
    assert versions(machine, SET) == {"580.178.04"}


@pytest.mark.parametrize("version", ["595.91.07", "580.95.05"], ids=["up", "down"])
def test_a_deliberate_change_moves_the_whole_set(site, machine, version):
    site(nvidia_driver_version=version)
    assert versions(machine, SET) == {version}


def test_a_failed_build_that_rpm_hides_still_stops_the_run(site):
    assert "no_such_symbol" in site(nvidia_driver_version=BROKEN_DRIVER, fails=True).text
