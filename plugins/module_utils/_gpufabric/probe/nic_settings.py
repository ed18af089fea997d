"""QoS and firmware settings, which only the vendors' tools can read, slowly."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from ..facts import Facts, Firmware, FirmwareValue, Qos
from ..hardware import BROADCOM, MELLANOX
from ..nic_tools import parse_mlnx_qos, parse_mlxconfig
from . import broadcom, tools
from .tree import Tree

_AT_ONCE = 8
_BRIDGE = "06"  # a PCI class


def read_qos(tree: Tree, facts: Facts) -> dict[str, Qos]:
    """Return the QoS of each interface of an RDMA card for which `mlnx_qos` or `dcb` has an answer."""
    cards = {card_of(device["pci"]) for device in facts["devices"] if device["pci"]}
    names = [name for name, netdev in facts["netdevs"].items() if netdev["pci"] and card_of(netdev["pci"]) in cards]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = pool.map(lambda name: _read_interface(tree, facts, name), names)
    return {name: qos for name, qos in zip(names, answers) if qos}


def _read_interface(tree: Tree, facts: Facts, name: str) -> Qos | None:
    address = str(facts["netdevs"][name]["pci"])
    if address in facts["pci"] and facts["pci"][address]["vendor"] == BROADCOM:
        # The ports of a bond share the device of the card's first function.
        devices = {device["pci"]: device["name"] for device in facts["devices"]}
        return broadcom.read_qos(tree, name, devices.get(address) or devices.get(card_of(address)))
    port = parse_mlnx_qos(tools.try_run(tree, "mlnx_qos", "-i", name, check=False))
    if port is None:
        return None
    ecn = f"/sys/class/net/{name}/ecn"
    marking = [
        priority
        for priority in range(8)
        if tree.number(f"{ecn}/roce_np/enable/{priority}") and tree.number(f"{ecn}/roce_rp/enable/{priority}")
    ]
    cnp_dscp = tree.number(f"{ecn}/roce_np/cnp_dscp")
    return Qos(trust=port["trust"], pfc=port["pfc"], priorities=port["priorities"], ecn=marking, cnp_dscp=cnp_dscp)


def read_firmware(tree: Tree, facts: Facts, names: list[str]) -> Firmware:
    """Return the tool that is installed, and by card, the settings of these names."""
    installed = [tool for tool in ("mlxconfig", "mstconfig") if tools.is_installed(tree, tool)]
    if not installed:
        return {"tool": None, "cards": {}}

    def read(card: str) -> dict[str, FirmwareValue]:
        settings = parse_mlxconfig(tools.try_run(tree, installed[0], "-d", card, "-e", "query", check=False), names)
        return {name: settings[name] for name in names if name in settings}

    rdma = {device["pci"] for device in facts["devices"]}
    nics = [
        address
        for address, function in facts["pci"].items()
        if (function["vendor"] == MELLANOX or address in rdma) and not (function["class"] or "").startswith(_BRIDGE)
    ]
    cards = sorted(set(map(card_of, nics)))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return {"tool": installed[0], "cards": dict(zip(cards, pool.map(read, cards)))}


def card_of(address: str) -> str:
    """Return the address of the card's first function."""
    return f"{address.rpartition('.')[0]}.0"
