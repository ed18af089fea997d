"""The EL path: real dnf and rpm on Debian, dressed as EL 9, against stand-in repositories behind a proxy.

One host's story, in order.
"""

import functools

import pytest

from lab import enterprise, proxy
from lab.image import kernel
from lab.packages import BROKEN_DOCA, BROKEN_DRIVER

LOCKS = "/etc/dnf/plugins/versionlock.list"
BARE = {"kernel-core", "base.repo"}
SET = "nvidia-open nvidia-kernel-open-dkms nvidia-persistenced"


@pytest.fixture(scope="module")
def mirror(machine):
    variables = enterprise.dress(machine)
    proxy.start(machine, "/srv/el")
    return {**variables, **enterprise.mirrors(proxy.MIRROR), "rdma_proxy": proxy.URL}


@pytest.fixture
def site(play, mirror):
    return functools.partial(play, "site", **mirror)


def versions(machine, names):
    return set(machine.shell(f"rpm -q --queryformat '%{{VERSION}} ' {names}").split())


def contents(machine):
    """rpm keeps the keys that dnf has imported."""
    return set(machine.shell("rpm -qa --queryformat '%{NAME} '; ls /etc/yum.repos.d").split()) - {"gpg-pubkey"}


def test_check_mode_on_a_bare_host_with_dnfs_own_proxy(site, machine):
    login = f"proxy=http://{proxy.ADDRESS}\nproxy_username=ops\nproxy_password={proxy.PASSWORD}"
    machine.shell(f"cp /etc/dnf/dnf.conf /srv && echo '{login}' >> /etc/dnf/dnf.conf")
    run = site("--check", "--diff", rdma_proxy=None)
    machine.shell("cp /srv/dnf.conf /etc/dnf")
    assert run.count("changed") > 0
    assert contents(machine) == BARE


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"rdma_epel": False}, "does not offer dkms. Enable a source that has it (dkms is in EPEL"),
        ({"doca_ofed_package": "doca-all"}, "would bring a new kernel (kernel-core)"),
        ({"doca_ofed_package": "doca-networking"}, "nothing provides only-in-crb"),
    ],
    ids=["no EPEL", "new kernel", "no CRB"],
)
def test_preflight_knows_the_outcome(site, machine, variables, cause):
    assert cause in site(fails=True, **variables).text
    assert contents(machine) == BARE


def test_a_first_install_that_fails_leaves_the_host_bare(site, machine):
    assert "no_such_symbol" in site(ofed_version=BROKEN_DOCA, fails=True).text
    assert contents(machine) == BARE


def test_the_chain_installs_signed_rpms_and_then_changes_nothing(site, machine):
    assert proxy.PASSWORD not in site("-vvv", "--diff").output
    assert versions(machine, "doca-ofed") == {"3.2.3"}
    assert versions(machine, SET) == {"580.178.04"}
    assert versions(machine, "gpg-pubkey")
    module = f"$(modinfo -k {kernel()} -n nvidia_peermem)"
    assert "ib_register_peer_memory_client" in machine.shell(f"modprobe --dump-modversions {module}")
    assert site().count("changed") == 0


def test_dkms_brings_no_new_kernel_and_epel_nothing_else(machine):
    assert versions(machine, "kernel-core kernel-devel-matched") == {enterprise.KERNEL}
    assert versions(machine, "make") == {"1"}


def test_the_distribution_cannot_replace_a_part_of_doca(machine):
    assert "ucx" not in machine.shell("dnf --quiet list --upgrades")


def test_the_default_hold_hides_newer_kernels_and_leaves_other_locks_alone(site, machine):
    machine.shell(f"mv {LOCKS} /srv/locks && ln -s /srv/locks {LOCKS}")
    site("--tags=rdma_kernel", rdma_kernel_hold=False)
    assert enterprise.NEWER_KERNEL in machine.shell("dnf --assumeno upgrade || true")
    locks = machine.shell(f"cat {LOCKS}")
    site("--tags=rdma_kernel", rdma_kernel=f"{enterprise.KERNEL}-1.noarch")
    assert enterprise.NEWER_KERNEL not in machine.shell("dnf --assumeno upgrade || true")
    assert site("--tags=nvidia_driver").count("changed") == 0
    site("--tags=rdma_kernel", rdma_kernel_hold=False)
    assert machine.shell(f"cat {LOCKS}") == locks
    machine.shell(f"test -L {LOCKS} && mv /srv/locks {LOCKS}")


def test_an_upgrade_cannot_move_the_driver(machine):
    assert "620.40.02" in machine.shell("dnf --disableplugin=versionlock --assumeno upgrade || true")
    machine.shell("dnf --assumeyes --exclude='kernel*' upgrade")
    assert versions(machine, SET) == {"580.178.04"}


@pytest.mark.parametrize("version", ["595.91.07", "580.95.05"], ids=["up", "down"])
def test_a_deliberate_change_moves_the_whole_set(site, machine, version):
    site(nvidia_driver_version=version)
    assert versions(machine, SET) == {version}


def test_a_failed_build_that_rpm_hides_stops_the_run_and_is_undone(site, machine):
    assert "no_such_symbol" in site(nvidia_driver_version=BROKEN_DRIVER, fails=True).text
    assert versions(machine, SET) == {"580.95.05"}
    assert machine.shell(f"modinfo -k {kernel()} -F version nvidia") == "580.95.05\n"


def test_an_upgrade_that_was_cut_short_leaves_two_versions_and_site_settles_on_one(site, machine):
    newer = "/srv/el/cuda/rhel9/x86_64/noarch/nvidia-persistenced-595.91.07-1.noarch.rpm"
    machine.shell(f"rpm --install --replacefiles {newer}")
    assert versions(machine, SET) == {"580.95.05", "595.91.07"}
    site()
    assert versions(machine, SET) == {"580.95.05"}


def test_remove_leaves_the_host_bare_but_for_the_keys_that_rpm_took_in(play, machine):
    machine.shell(f"echo 'slurm-0:24.11-1.*' >> {LOCKS}")
    play("remove", rdma_remove_confirm=True)
    machine.shell("rpm --erase --allmatches gpg-pubkey")
    assert contents(machine) == BARE
    assert machine.shell(f"cat {LOCKS}") == "slurm-0:24.11-1.*\n"
