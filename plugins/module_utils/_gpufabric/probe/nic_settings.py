"""QoS and firmware settings, which only NVIDIA's tools can read, slowly."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from ..common import Data
from ..hardware import MELLANOX
from ..parsers.nic_tools import parse_mlnx_qos, parse_mlxconfig
from .tree import Tree


def read_qos(tree: Tree, facts: Data) -> Data:
    """By interface of an RDMA card, where `mlnx_qos` has an answer."""

    def read(name: str) -> Data | None:
        qos = parse_mlnx_qos(tree.run("mlnx_qos", "-i", name) or "")
        ecn = f"/sys/class/net/{name}/ecn"
        marking = [n for n in range(8) if all(tree.number(f"{ecn}/roce_{end}/enable/{n}") for end in ("np", "rp"))]
        return qos and {**qos, "ecn": marking, "cnp_dscp": tree.number(f"{ecn}/roce_np/cnp_dscp")}

    slots = {device["pci"].rpartition(".")[0] for device in facts["devices"] if device["pci"]}
    names = [name for name, netdev in facts["netdevs"].items() if (netdev["pci"] or "").rpartition(".")[0] in slots]
    with ThreadPoolExecutor(8) as pool:
        return {name: qos for name, qos in zip(names, pool.map(read, names)) if qos}


def read_firmware(tree: Tree, facts: Data, names: list[str]) -> Data:
    """The tool that is installed, and by card, the settings of these names."""
    tool = next(filter(tree.has_tool, ("mlxconfig", "mstconfig")), None)

    def read(card: str) -> Data:
        settings = parse_mlxconfig(tree.run(str(tool), "-d", card, "-e", "query") or "")
        return {name: settings[name] for name in names if name in settings}

    rdma = {device["pci"] for device in facts["devices"]}
    functions = [
        address for address, function in facts["pci"].items() if function["vendor"] == MELLANOX or address in rdma
    ]
    cards = sorted(
        {card_of(address) for address in functions if not (facts["pci"][address]["class"] or "").startswith("06")}
    )
    with ThreadPoolExecutor(8) as pool:
        return {"tool": tool, "cards": dict(zip(cards, pool.map(read, cards))) if tool else {}}


def card_of(address: str) -> str:
    return f"{address.rpartition('.')[0]}.0"
