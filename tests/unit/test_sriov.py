"""The sriov role's plan. tests/integration/network/test_sriov.py makes real VFs."""

import json
import subprocess

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE, HostTree
from lab.steps import as_host, commands, step, write_files
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.kubernetes.networks import Networks
from plugins.plugin_utils._controller.kubernetes.review import review
from plugins.plugin_utils._controller.kubernetes.shape import describe
from plugins.plugin_utils._controller.run.progress import Memory, Run

SCRIPT = managed_files.SRIOV_SCRIPT.path


def build(host, layer=ROCE, vfs=0, most=8, exclusive=True):
    """Return the VFs."""
    made = []
    for rail, card in enumerate(hosts.rails(host, hosts.gpu_switches(host, 2), layer)):
        host.files(card.directory, sriov_totalvfs=most, sriov_numvfs=vfs)
        for number in range(vfs):
            made.append(host.nic(f"mlx5_{rail + 1}{number}", card.bus, layer, device="101e", pci={"beside": card}))
            host.link(f"{made[-1].directory}/physfn", card.directory)
            host.link(f"{made[-1].directory}/driver", "/sys/bus/pci/drivers/mlx5_core")
    host.write("/sys/module/ib_core/parameters/netns_mode", "N" if exclusive else "Y")
    host.write("/proc/sys/kernel/random/boot_id", "first")
    return made


def firmware(host, current, next_boot):
    values = {
        "SRIOV_EN": {"current": "True(1)", "next_boot": "True(1)"},
        "NUM_OF_VFS": {"current": str(current), "next_boot": str(next_boot)},
    }
    return {"firmware": {"tool": "mlxconfig", "cards": dict.fromkeys(hosts.plan(host).rail_addresses, values)}}


def test_by_default_someone_elses_vfs_are_left_alone(host):
    build(host, vfs=2)
    assert step(host, "sriov").items == []


def test_the_firmware_is_set_and_the_host_rebooted_once_for_it(host):
    build(host, most=0)
    planned = step(host, "sriov", sriov_vfs=4, facts=firmware(host, 0, 0))
    assert [command.split()[-2:] for command in commands(planned)] == [["set", "NUM_OF_VFS=4"]] * 2
    assert "firmware" in planned.reboot
    write_files(host, planned)
    assert step(host, "sriov", sriov_vfs=4, facts=firmware(host, 0, 4)).reboot
    host.write("/proc/sys/kernel/random/boot_id", "second")
    again = step(host, "sriov", sriov_vfs=4, facts=firmware(host, 0, 4))
    assert not again.reboot
    assert "power cycle" in again.errors[0]
    assert "in the BIOS" in step(host, "sriov", sriov_vfs=4, facts=firmware(host, 4, 4)).errors[0]


@pytest.mark.parametrize(
    ("mode", "exclusive", "reboots"),
    [("exclusive", False, True), ("exclusive", True, False), ("shared", False, False), ("shared", True, True)],
)
def test_only_another_namespace_mode_takes_a_reboot(host, mode, exclusive, reboots):
    build(host, exclusive=exclusive)
    planned = step(host, "sriov", sriov_vfs=2, sriov_rdma_namespace=mode)
    assert bool(planned.reboot) == reboots
    assert (paths.RDMA_NAMESPACE in planned.files) == (mode == "exclusive")


@pytest.mark.parametrize(
    ("use", "words"), [(None, ""), ("interface", "in a pod"), ("device", "in a pod"), ("vm", "passed to a VM")]
)
def test_a_vf_in_use_makes_the_host_busy(host, use, words):
    taken = build(host, vfs=1)[0]
    if use == "interface":
        host.path(f"/sys/class/net/{next(host.path(f'{taken.directory}/net').iterdir()).name}").unlink()
    elif use == "device":
        host.path("/sys/class/infiniband/mlx5_10").unlink()
    elif use == "vm":
        host.path(f"{taken.directory}/driver").unlink()
        host.link(f"{taken.directory}/driver", "/sys/bus/pci/drivers/vfio-pci")
    now = Run(as_host(host, sriov_vfs=2), Memory(rehearsed=True)).start("sriov")
    assert now.memory.deferred == (f"the VF {taken.address} is {words}" if use else "")


def test_a_vf_that_has_an_address_on_the_host_is_not_destroyed(host):
    host.netdev("storage0", build(host, vfs=1)[0], address="203.0.113.2/24")
    assert step(host, "sriov", sriov_vfs=1).errors == []
    assert "would destroy storage0" in step(host, "sriov", sriov_vfs=2).errors[0]


def test_roce_firmware_may_not_undercut_the_count():
    assert normalise({"sriov_vfs": 4, "roce_firmware": {"NUM_OF_VFS": 8, "SRIOV_EN": True}})
    with pytest.raises(InputError, match="fewer VFs than sriov_vfs"):
        normalise({"sriov_vfs": 4, "roce_firmware": {"NUM_OF_VFS": 2}})


def test_each_infiniband_vf_gets_its_own_guids_before_its_driver_is_bound(host, tmp_path):
    build(host, IB)
    script = step(host, "sriov", sriov_vfs=2).files[SCRIPT].replace("/sys/", f"{host.root}/sys/")
    stand_ins = 'ip() { echo "$@"; }; udevadm() { :; }; readlink() { echo "$1"; }'
    ran = subprocess.run(["sh", "-c", f"{stand_ins}\n{script}"], capture_output=True, text=True, check=True)
    calls = [line.split() for line in ran.stdout.splitlines()]
    assert [call[6::2] for call in calls] == [["node_guid", "port_guid", "state"]] * 4
    assert len({call[7] for call in calls}) == 4
    assert all(call[7].startswith("02:") and call[7].count(":") == 7 for call in calls)
    assert host.path("/sys/bus/pci/drivers_probe").read_text() == "virtfn1\n"
    other = HostTree(tmp_path / "other")
    build(other, IB)
    other.write("/sys/class/infiniband/mlx5_0/node_guid", "a088:c203:0000:0099")
    assert calls[0][7] not in step(other, "sriov", sriov_vfs=2).files[SCRIPT]


@pytest.mark.parametrize(
    ("options", "subjects"),
    [({"vfs": 2}, []), ({"vfs": 1}, ["mlx5_0:1, mlx5_1:1"]), ({"vfs": 2, "exclusive": False}, ["host"])],
)
def test_verify_compares_the_count_and_the_mode(host, options, subjects):
    build(host, **options)
    assert hosts.subjects(hosts.findings(host, sriov_vfs=2), "sriov_drift") == subjects


@pytest.mark.parametrize("layer", [ROCE, IB])
def test_the_attachments_move_a_vfs_rdma_device_into_the_pod(host, layer):
    build(host, layer, vfs=1)
    node = as_host(host, kubernetes_fabric_ipam={"type": "nv-ipam", "poolName": "<interface>"})
    networks = Networks(describe(node.facts, node.settings), node.settings)
    assert review(networks) == []
    attachment = networks.attachments()[0]
    config = json.loads(attachment["spec"]["config"])
    assert attachment["metadata"]["annotations"]["k8s.v1.cni.cncf.io/resourceName"].startswith("rdma/")
    if layer == ROCE:
        assert [plugin["type"] for plugin in config["plugins"]] == ["sriov", "rdma"]
        assert config["plugins"][0]["ipam"]["poolName"] == networks.shape["rails"][0]["interface"]
    else:
        assert (config["type"], config["rdmaIsolation"]) == ("ib-sriov", True)
