"""Real apt and DKMS: first installs that fail, a DOCA that needs more, and the way back to an older one.

One host's story, in order.
"""

import pytest

from lab.image import kernel
from lab.packages import BROKEN_DOCA, BROKEN_DRIVER, DOCA_WITH_BROKEN_ISER, DOCA_WITH_DKMS, FLASHED
from lab.payload import MIRROR
from lab.playbook import finding_ids, report

STATE = """
dpkg-query --show --showformat='${Package} ${Version} ${Status}\\n'; dkms status; ls /lib/modules/*/updates/dkms 2>&1
find /etc /var/lib/gpufabric* -type f ! -name ld.so.cache -exec sha256sum {} + 2>/dev/null; true
"""
DISTRIBUTIONS_RDMA = """
echo 'deb [trusted=yes] file:/srv/lab/distribution-rdma ./' >> /etc/apt/sources.list
apt-get -q update && apt-get -qy install ibacm
"""
NFS = {"ofed_extra_packages": ["mlnx-nfsrdma-dkms"]}


@pytest.fixture(scope="module")
def bare(machine):
    machine.shell(DISTRIBUTIONS_RDMA)
    return state(machine)


def state(machine):
    return set(machine.shell(STATE).splitlines())


def failure(directory, machine):
    (finding,) = report(directory, machine.name)["findings"]
    return finding["message"]


def versions(node, *names):
    return [node.package(name).version for name in names]


def test_a_release_that_does_not_compile_fails_its_trial_and_is_never_installed(play, machine, bare, tmp_path):
    play("site", ofed_version=BROKEN_DOCA, fails=True)
    assert "no_such_symbol" in failure(tmp_path, machine).splitlines()[0]
    assert "mlnx" not in machine.shell("cat /var/log/dpkg.log; ls /usr/src")
    assert state(machine) == bare


def test_an_install_that_fails_halfway_is_undone(play, machine, bare, tmp_path):
    play("site", ofed_version=DOCA_WITH_BROKEN_ISER, fails=True)
    assert failure(tmp_path, machine).endswith("was undone, and the host was not rebooted.")
    assert "upgrade ibacm" in machine.shell("cat /var/log/dpkg.log")
    assert state(machine) == bare


def test_so_is_a_driver_that_does_not_compile(play, machine, node, bare, tmp_path):
    machine.shell("echo 'server:/ /data nfs noauto,proto=rdma' >> /etc/fstab")
    assert "add mlnx-nfsrdma-dkms to ofed_extra_packages" in play("site", fails=True).text
    play("site", ofed_version=DOCA_WITH_DKMS, nvidia_driver_version=BROKEN_DRIVER, **NFS, fails=True)
    assert "no_such_symbol" in failure(tmp_path, machine).splitlines()[0]
    assert node.check_output("dpkg --audit; dpkg -l | grep nvidia; find /etc -name '*gpufabric-[cn]*'") == ""


def test_the_newer_doca_got_its_dkms_and_its_storage_modules(play, node):
    play("site", **NFS)
    assert versions(node, "doca-ofed", "nvidia-open") == [f"{DOCA_WITH_DKMS}-1", "580.178.04-1"]
    assert node.package("dkms").version.startswith("3.2.")
    assert node.file(f"/lib/modules/{kernel()}/updates/dkms/rpcrdma.ko").exists
    assert node.file("/etc/dkms/mlnx-nfsrdma.conf").contains("mlnx-ofed-kernel")


def test_a_downgrade_moves_the_whole_of_doca_and_flashes_nothing(play, machine, node):
    assert not node.file(FLASHED).exists
    machine.shell("apt-get -qy install mlnx-fw-updater=26.07-1")
    play("site", ofed_version="3.2.3", **NFS)
    assert versions(node, "ibacm", "ibdump", "mlnx-nfsrdma-dkms") == ["2510.0-1", "25.10-1", "25.10-1"]
    play("site", ofed_version="3.3.0", **NFS)
    assert machine.shell(f"cat {FLASHED}") == "26.07\n"
    assert play("site", **NFS).count("changed") == 0


def test_nvidias_own_source_beside_ours_is_named_and_site_repairs_apt(play, machine, tmp_path):
    key = "/srv/lab/mirror/cuda/debian12/x86_64/3bf863cc.pub"
    machine.shell(
        f"cp {key} /usr/share/keyrings/cuda.asc && echo 'deb [signed-by=/usr/share/keyrings/cuda.asc]"
        f" {MIRROR}/cuda/debian12/x86_64/ ./' > /etc/apt/sources.list.d/cuda.list && ! apt-get -q update"
    )
    play("verify")
    assert "apt_source_conflict" in finding_ids(tmp_path, machine.name)
    assert "Would remove" in play("remove", "--check", rdma_preflight_ignore="ofed_dependents").text
    play("site", **NFS)
    machine.shell("apt-get -q update")


def test_remove_brings_the_distributions_rdma_back(play, machine, node):
    assert "NFS over RDMA (/data)" in play("remove", rdma_remove_confirm=True, fails=True).text
    machine.shell("sed -i /rdma/d /etc/fstab")
    play("remove", rdma_remove_confirm=True)
    assert versions(node, "ibacm", "mlnx-fw-updater") == ["44.0-1", "26.07-1"]
    assert node.check_output("dkms status; dpkg -l | grep -E 'ibdump|doca|nvidia'; true") == ""
