import os

import pytest

from lab import hosts
from lab.host_tree import KERNEL
from lab.steps import commands, installs, step, steps

DRIVER_TREE = f"-m nvidia -v {hosts.DRIVER} -k {KERNEL}"
REBUILD = [f"dkms build --force {DRIVER_TREE}", f"dkms install --force {DRIVER_TREE}"]


def test_a_stub_is_rebuilt(host):
    hosts.build_tools(host)
    hosts.ofed(host)
    hosts.driver(host, stub=True)
    assert commands(step(host, "peermem_build")) == REBUILD


def test_ofed_is_built_for_this_kernel_first(host):
    hosts.build_tools(host)
    hosts.ofed(host, kernel="6.8.0-31-generic")
    hosts.driver(host)
    ofed = f"dkms install --force -m mlnx-ofed-kernel -v 25.10 -k {KERNEL}"
    assert commands(step(host, "peermem_build")) == [ofed, *REBUILD]


def test_a_vendors_prebuilt_stub_is_reported_and_not_replaced(host):
    hosts.ofed(host)
    hosts.driver(host, stub=True, dkms=False)
    planned = step(host, "peermem_build")
    assert "vendor's prebuilt module" in planned.errors[0]
    assert planned.items == []


def test_an_operators_own_dkms_override_is_kept(host):
    hosts.working_stack(host)
    host.write("/etc/dkms/nvidia.conf", "MAKE[0]=true")
    planned = steps(host, nvidia_driver_source="nvidia")["peermem_build"]
    assert "/etc/dkms/nvidia.conf is your own" in planned.notes[0]
    assert planned.items == []


def test_nv_peer_mem_is_retired(host):
    hosts.ofed(host)
    hosts.driver(host)
    hosts.load(host, "nv_peer_mem")
    hosts.package(host, "nvidia-peer-memory-dkms", "1.3-0")
    planned = step(host, "peermem")
    assert commands(planned) == ["rmmod nv_peer_mem", "modprobe nvidia-peermem"]
    assert installs(planned, "absent") == ["nvidia-peer-memory-dkms"]
    assert "blacklist nv_peer_mem" in planned.files["/etc/modprobe.d/gpufabric-nv_peer_mem.conf"]
    assert planned.disruptive


@pytest.mark.parametrize(
    ("role", "file", "text", "command"),
    [
        ("ofed", "ofed_info", "echo MLNX_OFED_LINUX-5.8-3.0.7.0:", "/usr/sbin/ofed_uninstall.sh --force"),
        ("nvidia_driver", "nvidia-uninstall", "", "/usr/bin/nvidia-uninstall --silent"),
    ],
)
def test_an_old_install_is_removed_only_with_leave(host, role, file, text, command):
    hosts.ofed(host)
    host.write(f"/usr/bin/{file}", text)
    told = {f"{role}_source": "nvidia"}
    refused = step(host, role, **told)
    assert f"{role}_remove_existing=true" in refused.errors[0]
    assert commands(refused) == []
    allowed = step(host, role, **told, **{f"{role}_remove_existing": True})
    assert allowed.errors == []
    assert commands(allowed) == [command]


def test_acs_is_cleared_only_between_a_gpu_and_its_rail(host):
    switch, other = (host.switch(host.socket(0), acs_control=0x1D) for _ in range(2))
    gpu, nic = host.gpu(switch), host.nic("mlx5_0", switch)
    host.card(other, "144d", "a80a", "010802")
    unit = step(host, "host_tuning", host_tuning_acs=True).files["/etc/systemd/system/gpufabric-acs.service"]
    bridges = [line.split()[2] for line in unit.splitlines() if "setpci -s" in line]
    assert bridges == [function.directory.split("/")[-2] for function in (gpu, nic)]


@pytest.mark.parametrize(("mode", "refused"), [("[none] integrity", False), ("none [integrity]", True)])
def test_acs_cannot_be_turned_off_under_lockdown(host, mode, refused):
    switch = host.switch(host.socket(0), acs_control=0x1D)
    host.gpu(switch)
    host.nic("mlx5_0", switch)
    host.write("/sys/kernel/security/lockdown", mode)
    errors = step(host, "host_tuning", host_tuning_acs=True).errors
    assert any("pci=disable_acs_redir=" in error for error in errors) == refused


@pytest.mark.parametrize("why", ["a VM", "Data Direct"])
def test_acs_is_refused_where_it_is_needed(host, why):
    hosts.hgx(host)
    if why == "a VM":
        host.write("/sys/class/dmi/id/sys_vendor", "QEMU")
    else:
        host.card(host.socket(0), "15b3", "2100", "080100")
    assert f"refused here, because {why}" in step(host, "host_tuning", host_tuning_acs=True).errors[0]


@pytest.mark.parametrize(
    ("built_first", "loaded", "rebuilt"), [(True, False, True), (False, False, False), (True, True, False)]
)
def test_with_no_checksum_to_read_the_order_of_the_builds_decides(host, built_first, loaded, rebuilt):
    hosts.build_tools(host)
    hosts.ofed(host)
    hosts.driver(host)
    if loaded:
        hosts.load(host, "nvidia_peermem")
    module = f"{hosts.MODULES}/updates/dkms/nvidia-peermem.ko"
    host.write(module, "")
    os.utime(host.path(module), (0, 1 if built_first else 2**32))
    assert ("peermem_mismatch" in hosts.ids(hosts.findings(host))) == rebuilt
    assert step(host, "peermem_build").disruptive == rebuilt
