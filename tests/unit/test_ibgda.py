"""The driver's options for IBGDA: set on request, rebooted for once, and checked."""

import pytest

from lab import hosts, steps
from lab.host_tree import KERNEL
from lab.hosts import findings, only
from plugins.module_utils._gpufabric import paths
from plugins.plugin_utils._controller.run.progress import Memory, Run

ON = {"rdma_ibgda": True}
JOB = {"processes": [{"pid": 7, "name": "python", "uses": "/dev/nvidia0"}]}


def runs_with(host, stream, registry):
    host.write("/proc/driver/nvidia/params", f'EnableStreamMemOPs: {stream}\nRegistryDwords: "{registry}"')


@pytest.fixture(autouse=True)
def provisioned(host):
    hosts.rails(host, hosts.gpu_switches(host, 2))
    hosts.provision(host)
    runs_with(host, 0, "")


def tune(host, **variables):
    planned = steps.step(host, "host_tuning", **variables)
    steps.write_files(host, planned)
    return planned


def gate(host, **options):
    return Run(steps.as_host(host, **options), Memory()).start("peermem_build")


def test_unasked_nothing_is_set_or_judged(host):
    assert paths.IBGDA not in tune(host).files
    assert findings(host) == []


def test_the_options_owe_a_reboot_until_the_driver_runs_with_them(host):
    assert only(host, **ON).id == "ibgda_inactive"
    assert tune(host, **ON).files[paths.IBGDA].splitlines()[1:] == [
        "options nvidia NVreg_EnableStreamMemOPs=1",
        'options nvidia NVreg_RegistryDwords="PeerMappingOverride=1;"',
    ]
    assert gate(host, **ON).reboot == "the driver gained the options for IBGDA"
    assert only(host, **ON).id == "reboot_pending"
    runs_with(host, 1, "PeerMappingOverride=1;")
    assert not gate(host, **ON).pending
    assert findings(host, **ON) == []


def test_a_busy_host_is_not_rebooted_for_them(host):
    tune(host, **ON)
    now = gate(host, facts=JOB, **ON)
    assert (now.reboot, bool(now.memory.deferred)) == ("", True)


def test_options_that_a_reboot_did_not_bring_are_an_error_and_no_further_reboot(host):
    tune(host, **ON)
    host.write("/proc/stat", "btime 99999999999")
    runs_with(host, 1, "PeerMappingOverride=10;")
    assert not gate(host, **ON).reboot
    assert only(host, **ON).id == "ibgda_inactive"


def test_a_driver_that_does_not_tell_is_not_taken_as_right(host):
    host.path("/proc/driver/nvidia/params").unlink()
    assert only(host, **ON).id == "unreadable"


def test_the_operators_own_registry_words_are_not_replaced(host):
    theirs = "/etc/modprobe.d/site.conf"
    host.write(theirs, 'options nvidia NVreg_EnableMSI=1 \\\n NVreg_RegistryDwords="RMForceStaticBar1=1"')
    assert f"{theirs} sets NVreg_RegistryDwords" in steps.step(host, "host_tuning", **ON).errors[0]
    host.write(theirs, 'options nvidia NVreg_RegistryDwords="RMForceStaticBar1=1; PeerMappingOverride=1"')
    assert "RegistryDwords" not in tune(host, **ON).files[paths.IBGDA]


@pytest.mark.parametrize("step", ["host_tuning", "remove_passthrough"])
def test_they_leave_the_initramfs_before_their_file_goes(host, step):
    host.write(f"/boot/initrd.img-{KERNEL}", "")
    host.write("/usr/sbin/update-initramfs", "")
    tune(host, **ON)
    planned = steps.step(host, step)
    assert "options" not in planned.files[paths.IBGDA]
    assert steps.commands(planned) == ["update-initramfs -u -k all", f"rm {paths.IBGDA}"]
