"""NCCL's topology file, for a VM whose flat PCI bus hides which GPU sits beside which NIC."""

from __future__ import annotations

from typing import NamedTuple

from .. import paths
from ..common import listed
from ..facts import Facts, PcieLink
from ..findings import Finding, finding
from ..probe.nic_settings import card_of
from ..settings.nccl_keys import TOPO_FILE
from ..settings.variables import Settings

_ASSUMED_LINK: PcieLink = {"speed": 32, "width": 16}  # where the hypervisor shows none


class Pair(NamedTuple):
    """The PCI addresses of the GPUs and NICs under one switch."""

    gpus: list[str]
    nics: list[str]
    numa_node: int | None
    unknown: list[str]  # the declared names that this host does not have


def declared_pairs(facts: Facts, settings: Settings) -> list[Pair]:
    gpus = [gpu["pci"] for gpu in facts["gpus"]]
    addresses = {}  # of the NICs, by each name that they answer to
    for device in facts["devices"]:
        if address := device["pci"]:
            addresses.update(dict.fromkeys((device["name"], address, address.removeprefix("0000:")), address))
    pairs = []
    for entry in settings.nccl_topology_pairs:
        found = [gpu for gpu in entry["gpu"] if gpu in gpus]
        nics = [addresses[name] for name in entry["nic"] if name in addresses]
        unknown = [gpu for gpu in entry["gpu"] if gpu not in gpus]
        unknown += [name for name in entry["nic"] if name not in addresses]
        node = entry.get("numa_node", facts["pci"][found[0]].get("numa_node") if found else None)
        pairs.append(Pair(found, list(dict.fromkeys(nics)), node, unknown))
    return pairs


def faults(pairs: list[Pair], facts: Facts) -> list[Finding]:
    members = [address for pair in pairs for address in (*pair.gpus, *set(map(card_of, pair.nics)))]
    nodes = {str(pair.numa_node) for pair in pairs if pair.numa_node is not None}
    culprits = {
        "the host has no such GPU or RDMA device": [name for pair in pairs for name in pair.unknown],
        "that card stands in two entries": sorted({address for address in members if members.count(address) > 1}),
        "the host has no such NUMA node": sorted(nodes - facts["numa_nodes"].keys()) if facts["numa_nodes"] else [],
    }
    remedy = "Compare that variable with `gpufabric topology` or the plan playbook."
    return [
        finding("no_safe_plan", "host", f"nccl_topology_pairs names {listed(names)}, but {fault}.", remedy)
        for fault, names in culprits.items()
        if names
    ]


def nccl_keys(pairs: list[Pair]) -> dict[str, str]:
    """Return the keys that nccl.conf needs beside the topology file.

    NCCL would look for each NIC at slot 0 of its bus, taking any other for a virtual function.
    """
    has_other_slots = any(not address.rpartition(":")[2].startswith("00.") for pair in pairs for address in pair.nics)
    return {TOPO_FILE: paths.TOPOLOGY, **({"NCCL_IB_MERGE_VFS": "0"} if has_other_slots else {})}


def render(pairs: list[Pair], facts: Facts) -> str:
    """Return the topology file's XML.

    Each pair gets a made-up switch. NCCL reads what is left out, such as the CPUs' model, from the host.
    """
    lines = [f"<!-- {paths.MARKER}. -->", '<system version="1">']
    for node in dict.fromkeys(pair.numa_node for pair in pairs):
        lines.append(f'  <cpu numaid="{-1 if node is None else node}">')
        for number, pair in enumerate(pairs, 1):
            if pair.numa_node == node:
                lines += _switch(number, pair, facts)
        lines.append("  </cpu>")
    return "\n".join([*lines, "</system>"]) + "\n"


def _switch(number: int, pair: Pair, facts: Facts) -> list[str]:
    link = facts["pci"][pair.gpus[0]].get("max_link") or _ASSUMED_LINK
    speed = f'link_speed="{link["speed"]:.1f} GT/s PCIe" link_width="{link["width"]}"'
    ids = " ".join(f'{name}="0x0000"' for name in ("vendor", "device", "subsystem_vendor", "subsystem_device"))
    cards = dict.fromkeys(map(card_of, pair.nics))  # NCCL knows a card's ports by its first function
    return [
        f'    <pci busid="ffff:ff:{number:02x}.0" class="0x060400" {ids} {speed}>',
        *(f'      <pci busid="{address}" class="0x030200" {speed}/>' for address in pair.gpus),
        *(f'      <pci busid="{address}" class="0x020700" {speed}/>' for address in cards),
        "    </pci>",
    ]
