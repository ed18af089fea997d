"""RDMA devices, their ports and their GID tables."""

from __future__ import annotations

import re
import stat

from ..counters import CARRIER_DOWN, LINK_DOWNED, PHYSICAL, TRANSPORT
from ..facts import GidEntry, Netdev, PciFunction, RdmaDevice, RdmaPort
from . import pci
from .tree import Tree

_CLASS = "/sys/class/infiniband"
_GID = re.compile(r"(?:[0-9a-f]{4}:){7}[0-9a-f]{4}")
_PKEY = re.compile(r"0x[0-9a-f]{4}")
_EMPTY_GIDS = ("0000" + ":0000" * 7, "fe80" + ":0000" * 7)
_STATES = {"0": "NOP", "1": "DOWN", "2": "INIT", "3": "ARMED", "4": "ACTIVE", "5": "ACTIVE_DEFER"}
_ROCE_VERSIONS = {"IB/RoCE v1": 1, "RoCE v1": 1, "RoCE v2": 2}
_REPRESENTOR = re.compile(r"(c[0-9]+)?pf[0-9]+((vf|sf)[0-9]+|hpf)?")


def read_devices(tree: Tree, netdevs: dict[str, Netdev]) -> tuple[list[RdmaDevice], list[str]]:
    """Return the devices, and the directories of their PCI functions."""
    devices: list[RdmaDevice] = []
    directories = []
    for name in tree.names(_CLASS):
        base = f"{_CLASS}/{name}"
        # Soft-RoCE has no device of its own, and sits where its netdev does.
        parent = tree.value(f"{base}/parent", r"([^/\s]+)")
        function = pci.function_directory(tree, f"/sys/class/net/{parent}/device" if parent else f"{base}/device")
        own_netdevs = [parent] if parent else tree.names(f"{base}/device/net")
        numbers = [int(number) for number in tree.names(f"{base}/ports") if number.isdecimal()]
        devices.append(
            {
                "name": name,
                "pci": function.rpartition("/")[2] if function else None,
                "subfunction": ".sf." in (tree.link_name(f"{base}/device") or ""),
                "node_type": tree.value(f"{base}/node_type", r"[0-9]+: (.+)"),
                "hca_type": tree.value(f"{base}/hca_type"),
                "firmware": tree.value(f"{base}/fw_ver"),
                "guid": tree.value(f"{base}/node_guid", r"((?:[0-9a-f]{4}:){3}[0-9a-f]{4})"),
                "ports": [_port(tree, base, number, own_netdevs, netdevs) for number in numbers],
            }
        )
        if psid := tree.value(f"{base}/board_id", r"([\w.-]+)"):
            devices[-1]["psid"] = psid
        if parent:
            devices[-1]["software"] = True
        if function:
            directories.append(function)
    return _with_verbs_nodes(tree, devices), directories


def _with_verbs_nodes(tree: Tree, devices: list[RdmaDevice]) -> list[RdmaDevice]:
    """Note each device's node, and leave out the SMI devices of XDR cards, which have none and carry no data."""
    nodes = {tree.value(path): path.split("/")[-2] for path in tree.glob("/sys/class/infiniband_verbs/*/ibdev")}
    with_verbs = {device["pci"] for device in devices if device["pci"] and device["name"] in nodes}
    kept = [device for device in devices if device["name"] in nodes or device["pci"] not in with_verbs]
    for device in kept:
        if device["name"] in nodes:
            device["verbs_node"] = nodes[device["name"]]
    # A copy of a host may lack /dev or that part of sysfs.
    for device in kept if tree.is_live or (nodes and tree.exists("/dev")) else ():
        node = tree.stat(f"/dev/infiniband/{nodes[device['name']]}") if device["name"] in nodes else None
        is_private = node and stat.S_ISCHR(node.st_mode) and not node.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        device["node"] = "missing" if node is None else "private" if is_private else "open"
    return kept


def add_port_details(tree: Tree, devices: list[RdmaDevice], functions: dict[str, PciFunction]) -> None:
    """Add each port's counters and partitions.

    Not for a card that manages the NVSwitches: it refuses each read, and the kernel logs that as an error.
    """
    managing = pci.nvswitch_slots(functions)
    for device in devices:
        if device["pci"] and pci.slot_of(device["pci"]) in managing:
            continue
        for port in device["ports"]:
            directory = f"{_CLASS}/{device['name']}/ports/{port['number']}"
            counts = {name: tree.number(f"{directory}/counters/{name}") for name in (LINK_DOWNED, *PHYSICAL)}
            counts.update({name: tree.number(f"{directory}/hw_counters/{name}") for name in TRANSPORT})
            if port["link_layer"] == "Ethernet" and port["netdevs"]:
                drops = [tree.number(f"/sys/class/net/{name}/{CARRIER_DOWN}") for name in port["netdevs"]]
                counts[CARRIER_DOWN] = max((count for count in drops if count is not None), default=None)
            port["counters"] = {name: count for name, count in counts.items() if count is not None}
            port["errors"] = {name: count for name, count in port["counters"].items() if count and name in PHYSICAL}
            if port["link_layer"] == "InfiniBand":
                port["pkeys"] = _pkeys(tree, directory)
            elif (rules := tree.text(f"{_CLASS}/{device['name']}/tc/{port['number']}/traffic_class")) is not None:
                whole_port = re.match(r"Global tclass=([0-9]+)", rules)
                port["traffic_class"] = int(whole_port[1]) if whole_port else -1


def _pkeys(tree: Tree, port: str) -> list[int]:
    """Return a port's P_Key table, in which a partition that was removed leaves a hole."""
    slots = tree.slots(f"{port}/pkeys")
    texts = [slots.get(index) or "" for index in range(len(slots))]
    pkeys = [int(text, 16) if _PKEY.fullmatch(text) else 0 for text in texts]
    while pkeys and not pkeys[-1]:
        pkeys.pop()
    return pkeys


def read_descriptions(tree: Tree, devices: list[RdmaDevice], functions: dict[str, PciFunction]) -> dict[str, str]:
    """Return the node descriptions of the InfiniBand devices, without those that manage NVSwitches."""
    managing = pci.nvswitch_slots(functions)
    return {
        device["name"]: text.strip()
        for device in devices
        if any(port["link_layer"] == "InfiniBand" for port in device["ports"])
        if pci.slot_of(device["pci"] or "") not in managing
        if (text := tree.text(f"{_CLASS}/{device['name']}/node_desc")) is not None
    }


def _port(tree: Tree, base: str, number: int, own_netdevs: list[str], netdevs: dict[str, Netdev]) -> RdmaPort:
    directory = f"{base}/ports/{number}"
    slots = tree.slots(f"{directory}/gids")
    gids = [
        _gid_entry(tree, directory, index, gid)
        for index, gid in slots.items()
        if gid and gid not in _EMPTY_GIDS and _GID.fullmatch(gid)
    ]
    rate = tree.value(f"{directory}/rate", r"([0-9]{1,5}(?:\.[0-9])?) Gb/sec.*")
    representors = [
        name for name in own_netdevs if name in netdevs and _REPRESENTOR.fullmatch(netdevs[name]["port_name"] or "")
    ]
    on_this_port = [
        name
        for name in own_netdevs
        if name not in representors and (tree.number(f"{base}/device/net/{name}/dev_port") or 0) == number - 1
    ]
    named_by_gids = [gid["netdev"] for gid in gids if gid["netdev"]]
    netdev = next(iter(named_by_gids[:1] + on_this_port), None)
    return {
        "number": number,
        "state": _STATES.get(tree.value(f"{directory}/state", r"([0-9]): \w+") or ""),
        "physical_state": tree.value(f"{directory}/phys_state", r"[0-9]+: ([A-Za-z ]+)"),
        "rate": float(rate) if rate else None,
        "link_layer": tree.value(f"{directory}/link_layer", r"(InfiniBand|Ethernet|Unknown)"),
        "netdev": netdev,
        "netdevs": list(dict.fromkeys(on_this_port + named_by_gids)),
        # In switchdev mode port 1 is the uplink, and every further port stands for a VF.
        "representor": netdev in representors or (bool(representors) and number > 1),
        "gid_slots": len(slots),
        "gids": gids,
        "errors": {},
    }


def _gid_entry(tree: Tree, port: str, index: int, gid: str) -> GidEntry:
    return {
        "index": index,
        "gid": gid,
        "version": _ROCE_VERSIONS.get(tree.value(f"{port}/gid_attrs/types/{index}") or ""),
        "netdev": tree.value(f"{port}/gid_attrs/ndevs/{index}", r"([^/\s]+)"),
    }
