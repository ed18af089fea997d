"""How far apart two PCI functions are, in NCCL's terms."""

from __future__ import annotations

from collections.abc import Iterable

from ..facts import Facts, PcieLink, PciFunction
from ..hardware import BROADCOM_SWITCH

DISTANCES = ("PIX", "PXB", "PHB", "SYS")
NEAR = ("PIX", "PXB")

# One Broadcom chip shows as two levels of switches. By device id: the subsystem nibble of each level.
_TWO_LEVEL_SWITCHES = {"c010": ("a", "a"), "c030": ("0", "1")}


def gigabits(link: PcieLink) -> float:
    """Return what a PCIe link carries in a second, less its line code."""
    return link["speed"] * link["width"] * (0.8 if link["speed"] < 8 else 128 / 130)


class Topology:
    def __init__(self, facts: Facts, paired: Iterable[Iterable[str]] = ()) -> None:
        """Index the host's PCI tree.

        `paired` are the groups of functions that the operator says share a switch.
        """
        self._paired = [set(group) for group in paired]
        self.functions = facts["pci"]
        self.gpus = [gpu["pci"] for gpu in facts["gpus"]]
        self._nodes = facts["numa_nodes"]

    def distance(self, one: str | None, other: str | None) -> str | None:
        if one is None or other is None or one not in self.functions or other not in self.functions:
            return None
        if any({one, other} <= group for group in self._paired):
            return "PIX"
        ours, theirs = self._flattened(one), self._flattened(other)
        if set(ours) & set(theirs):
            # Under one switch, each side adds only its own downstream port.
            unshared_bridges = max(len(set(ours) - set(theirs)), len(set(theirs) - set(ours)))
            return "PIX" if unshared_bridges <= 1 else "PXB"
        nodes = {self.numa_node(one), self.numa_node(other)}
        return "SYS" if len(nodes) == 2 and None not in nodes else "PHB"

    def near_gpus(self, address: str | None) -> frozenset[str]:
        return frozenset(gpu for gpu in self.gpus if self.distance(address, gpu) in NEAR)

    def nearest(self, address: str | None, others: list[str]) -> tuple[list[str], str | None]:
        """Return those of `others` that are closest to the address, and their distance."""
        for level in DISTANCES:
            found = [other for other in others if self.distance(address, other) == level]
            if found:
                return found, level
        return [], None

    def numa_node(self, address: str | None) -> int | None:
        function = self.functions.get(address or "")
        return function.get("numa_node") if function else None

    def socket(self, address: str | None) -> int | None:
        """Return the socket of a PCI function. One socket can hold several NUMA nodes."""
        node = self._nodes.get(str(self.numa_node(address)))
        return node["socket"] if node else None

    def on_one_socket(self, one: str, other: str) -> bool:
        return self.socket(one) is not None and self.socket(one) == self.socket(other)

    def bridges_to_nearest(self, nics: list[str], within: tuple[str, ...] = (*NEAR, "PHB")) -> list[str]:
        """Return the bridges that traffic crosses between each GPU and its nearest NICs on the same NUMA node."""
        bridges: set[str] = set()
        for gpu in self.gpus:
            closest, level = self.nearest(gpu, nics)
            if level not in within:
                continue
            for nic in closest:
                bridges |= set(self.functions[gpu]["parents"]) ^ set(self.functions[nic]["parents"])
        return sorted(bridges)

    def _flattened(self, address: str) -> list[str]:
        """Return the bridges above a function: a root port, then an upstream and a downstream port for each switch."""
        chain = self.functions[address]["parents"]
        inner = [n for n in range(3, len(chain), 2) if self._one_chip(chain[n - 2], chain[n])]
        return [bridge for n, bridge in enumerate(chain) if n not in inner and n + 1 not in inner]

    def _one_chip(self, parent: str, child: str) -> bool:
        upper, lower = self.functions[parent], self.functions[child]
        nibbles = _TWO_LEVEL_SWITCHES.get(upper["device"] or "")
        if nibbles is None or upper["device"] != lower["device"]:
            return False
        return _is_broadcom_level(upper, nibbles[0]) and _is_broadcom_level(lower, nibbles[1])


def _is_broadcom_level(bridge: PciFunction, nibble: str) -> bool:
    vendor, device = bridge.get("subsystem", [None, None])
    return bridge["vendor"] == BROADCOM_SWITCH and vendor == BROADCOM_SWITCH and (device or "").startswith(nibble)
