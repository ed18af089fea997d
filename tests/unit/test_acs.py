"""`host_tuning_acs=auto`, and what preflight says of a host that would end FAILED."""

import pytest

from lab import hosts
from lab.steps import as_host, step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.run.preflight import preflight

UNIT = paths.UNIT.format("acs")


@pytest.fixture
def nic(host):
    switch = host.switch(host.socket(0), acs_control=0x1D)
    host.gpu(switch)
    host.write("/etc/default/grub", "")
    host.write("/boot/grub/grub.cfg", "")
    hosts.build_tools(host)
    hosts.package(host, "pciutils", "3")
    return host.nic("mlx5_0", switch)


OBSTACLES = {
    "IOMMU": lambda host, nic: host.write(f"{nic.directory}/iommu_group/type", "DMA-FQ"),
    "VFIO": lambda host, _: host.write("/sys/bus/pci/drivers/vfio-pci/0000:77:00.0", ""),
    "virtual functions": lambda host, nic: host.link(
        f"{host.card(nic.bus, '144d', 'a824', '010802').directory}/physfn", nic.directory
    ),
    "locked down": lambda host, _: host.write("/sys/kernel/security/lockdown", "none [integrity] confidentiality"),
}


def test_it_is_turned_off_where_that_costs_nothing_and_the_unit_stays(host, nic):
    planned = step(host, "host_tuning")
    assert UNIT in planned.files
    assert planned.disruptive
    assert preflight(as_host(host)) == []
    write_files(host, planned)
    for bridge in hosts.plan(host).topology.bridges_to_nearest([nic.address]):
        host.write(f"/sys/bus/pci/devices/{bridge}/config", bytes(4096))
    again = step(host, "host_tuning")
    assert UNIT in again.files
    assert not again.disruptive
    host.path(UNIT).unlink()
    assert UNIT not in step(host, "host_tuning").files


@pytest.mark.parametrize("name", OBSTACLES)
def test_it_stays_on_where_it_isolates_and_preflight_says_so(host, nic, name):
    OBSTACLES[name](host, nic)
    assert UNIT not in step(host, "host_tuning").files
    with pytest.raises(InputError, match="would end FAILED with acs_enabled"):
        preflight(as_host(host))
    assert preflight(as_host(host, verify_ignore=["acs_enabled", "iommu_translating"])) == []


def test_it_waits_for_the_boot_that_brings_passthrough(host, nic):
    OBSTACLES["IOMMU"](host, nic)
    planned = step(host, "host_tuning", host_tuning_iommu_passthrough=True)
    assert UNIT in planned.files
    assert not planned.disruptive
    assert preflight(as_host(host, host_tuning_iommu_passthrough=True)) == []


def test_a_vm_is_left_alone(host, nic):
    host.write("/sys/class/dmi/id/sys_vendor", "QEMU")
    planned = step(host, "host_tuning")
    assert (UNIT in planned.files, planned.errors) == (False, [])
