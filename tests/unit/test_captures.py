"""The probe and the topology, held against public captures of real hosts."""

import re
import tarfile
from xml.etree import ElementTree

import pytest

from lab.host_tree import IB, ROCE, Bus
from lab.hosts import chosen, plan
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.fabric.topology import NEAR
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.plugin_utils._controller.parsers import nvidia_smi_topo

GPU_CLASSES = ("0x0302", "0x0300", "0x1200")


def build_from_nccl_xml(host, path):
    """Returns, for each GPU and NIC that was built, its NUMA node and its outermost switch in the file."""
    places = {}

    def visit(element, bus, node, switch):
        for child in element.findall("pci"):
            kind = child.get("class", "0x060400")
            if kind.startswith(GPU_CLASSES):
                ids = {key: child.get(key)[2:] for key in ("vendor", "device") if child.get(key)}
                places[host.gpu(bus, pci_class=kind[2:], **ids).address] = ("gpu", node, switch)
            elif kind.startswith("0x02"):
                places[host.nic(f"mlx5_{len(places)}", bus, IB).address] = ("nic", node, switch)
            else:
                visit(child, host.switch(bus), node, switch or child)

    for cpu in ElementTree.parse(path).getroot().findall("cpu"):
        node = int(cpu.get("numaid"))
        visit(cpu, Bus(f"/sys/devices/pci0000:{node * 0x20:02x}", node), node, None)
    return places


@pytest.mark.parametrize(
    ("source", "name"),
    [("samples", "two-sockets"), ("captures", "amd-8p-940"), ("captures", "azure-ndv4"), ("captures", "azure-ndv5")],
)
def test_distances_follow_nccls_own_topology_file(host, request, source, name):
    places = build_from_nccl_xml(host, request.getfixturevalue(source) / f"nccl-topo/{name}.xml")
    gpus, nics = ([address for address in places if places[address][0] == kind] for kind in ("gpu", "nic"))
    planned = plan(host)
    assert len(gpus) == 8
    assert sorted(planned.topology.gpus) == sorted(gpus)
    assert sorted(port.pci for port in planned.rails) == sorted(nics)
    for gpu in gpus:
        for nic in nics:
            (_, node, switch), (_, other_node, other_switch) = places[gpu], places[nic]
            expected = NEAR if switch is other_switch else ["PHB"] if node == other_node else ["SYS"]
            assert planned.topology.distance(gpu, nic) in expected


@pytest.mark.parametrize(("name", "sockets"), [("asus-esc8000a", 2), ("puget-wrx90", 1)])
def test_distances_agree_with_nvidia_smi_on_the_same_host(host, captures, name, sockets):
    gpus, nics = [], []
    for line in (captures / f"lspci/{name}-tv.txt").read_text().splitlines():
        if root := re.search(r"\[0000:(..)\]", line):
            # Each socket has an equal share of the bus numbers.
            bus = Bus(f"/sys/devices/pci0000:{root[1]}", int(root[1], 16) * sockets // 256)
        if re.search(r"00\.0 +NVIDIA", line):
            gpus.append(host.gpu(bus))
        elif function := re.search(r"00\.(\d) +Mellanox", line):
            nics.append(host.nic(f"mlx5_{len(nics)}", bus, ROCE, pci={"beside": function[1] == "1" and nics[-1]}))
    links = nvidia_smi_topo.parse((captures / f"nvidia-smi-topo/{name}.txt").read_text())["links"]
    topology = plan(host).topology
    assert len(gpus) + len(nics) == len(links)
    for row, gpu in enumerate(gpus):
        # NCCL counts NODE as PHB.
        expected = [links[f"GPU{row}"][f"NIC{column}"].replace("NODE", "PHB") for column in range(len(nics))]
        assert [topology.distance(gpu.address, nic.address) for nic in nics] == expected


def unpack(archive, directory):
    with tarfile.open(archive) as files:
        files.extractall(directory, filter="tar")


def test_an_h100_hosts_sysfs_gives_its_eight_infiniband_ports(host, captures):
    unpack(captures / "sysfs/gpud-sys-class-infiniband-h100.tar.gz", host.path("/sys/class/infiniband"))
    planned = plan(host)
    assert len(chosen(planned)) == 8
    assert {port.link_layer for port in planned.rails} == {IB}
    assert "mlx5_bond_0" in {port.device for port in planned.ports}


@pytest.mark.parametrize("name", ["40intel64-2g2n4c+pcilocality", "nvidia-dgx-gb10", "nvidiagpunumanodes"])
def test_a_whole_sysfs_with_no_fabric_is_read_and_diagnosed(captures, tmp_path, name):
    unpack(captures / f"sysfs/hwloc/{name}.tar.bz2", tmp_path)
    (root,) = tmp_path.iterdir()
    facts = probe(str(root))
    assert facts["numa_nodes"]
    found = {item["id"] for item in verify(facts, Settings())["findings"]}
    assert ("no_rdma_device" in found) == (not facts["devices"])
