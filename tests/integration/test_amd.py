"""A guest whose stand-in GPUs are AMD's, with real DKMS and a real kernel. One host's story, in order."""

import pytest

from lab.guest import Guest
from lab.playbook import finding_ids, report

BECOME_AMD = """
touch /etc/lab-amd && cd /run/lab-gpu && echo 0x1002 > vendor && echo 0x74a1 > device && echo 0x120000 > class
mkdir -p /opt/rocm/lib && ln -s /srv/lab/libamdhip64.so.7 /opt/rocm/lib/
"""
# Someone else installs the driver again while OFED's symbols are out of its sight.
BUILD_WITHOUT_OFED = """
rm /var/lib/gpufabric/amd_driver.json /etc/dkms/amdgpu.conf
mv /usr/src/ofa_kernel /usr/src/hidden
dkms build --force amdgpu/6.16.6-30200100 && dkms install --force amdgpu/6.16.6-30200100
mv /usr/src/hidden /usr/src/ofa_kernel
"""
REGISTERED = "PeerDirect support was initialized successfully"


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-amd") as guest:
        guest.shell(BECOME_AMD)
        yield guest


def test_site_takes_a_bare_host_to_gpu_memory_in_one_reboot(play, machine, node, tmp_path):
    play("site")
    summary = report(tmp_path, machine.name)["summary"]
    assert machine.boots() == 2
    assert (summary["gpus"], summary["driver"]) == (["MI300X"] * 2, "30.20.1")
    assert [rail["proven"] for rail in summary["rails"]] == ["GPU memory"] * 2
    assert REGISTERED in machine.shell("dmesg")
    assert node.file("/dev/kfd").mode == 0o666
    assert not node.package("nvidia-open").is_installed


def test_a_second_run_changes_nothing(play):
    assert play("site").count("changed") == 0


def test_a_job_that_holds_kfd_defers_a_change_of_release(play, machine, node, tmp_path):
    machine.shell("systemd-run --unit job sh -c 'exec sleep infinity </dev/kfd'")
    play("site", amd_driver_version="6.4.4")
    machine.shell("systemctl stop job")
    assert report(tmp_path, machine.name)["status"] == "deferred"
    assert node.package("amdgpu-dkms").version == "1:6.16.6.30200100-1"


def test_a_driver_that_was_built_before_ofed_loads_and_fails_verify(play, machine, tmp_path):
    machine.shell(BUILD_WITHOUT_OFED)
    machine.reboot()
    log = machine.shell("dmesg")
    assert REGISTERED not in log
    play("verify", fails=True)
    assert finding_ids(tmp_path, machine.name, "error") == {"peermem_stub"}


def test_site_rebuilds_it_and_reboots_once(play, machine, node):
    play("site")
    assert machine.boots() == 4
    assert REGISTERED in machine.shell("dmesg")
    assert not node.file("/var/lib/gpufabric/amd_driver.json").exists
