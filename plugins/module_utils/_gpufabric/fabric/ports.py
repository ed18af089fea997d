"""RDMA ports, with everything that the facts say about each gathered in one place."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .. import hardware
from ..common import Address, Network, listed, parse_gid
from ..facts import Facts, Netdev, PcieLink, PciFunction, RdmaDevice, RdmaPort
from ..hardware import ETHERNET, INFINIBAND
from .topology import Topology

NO_FUNCTION: PciFunction = {"vendor": None, "device": None, "class": None, "parents": []}


@dataclass(frozen=True)
class Gid:
    index: int
    address: Address
    version: int | None
    netdev: str | None = None

    @property
    def routable(self) -> bool:
        return not self.address.is_link_local

    @property
    def is_ipv4_link_local(self) -> bool:
        return self.address.version == 4 and self.address.is_link_local

    def __str__(self) -> str:
        scope = "" if self.routable else "link-local "
        return f"index {self.index} ({scope}{self.address}, RoCE v{self.version or '?'})"


@dataclass(frozen=True, eq=False)
class Port:
    device: str
    number: int
    pci: str | None
    ids: tuple[str | None, str | None]  # PCI vendor and device
    link_layer: str | None
    state: str | None
    physical_state: str | None
    rate: float | None
    netdev: str | None
    netdevs: frozenset[str]  # its own, and all that are stacked on them
    mtu: int | None
    networks: tuple[Network, ...]
    gids: tuple[Gid, ...]
    gid_slots: int
    near_gpus: frozenset[str]
    max_link: PcieLink | None
    manages_nvswitch: bool | None  # None where its VPD cannot be read
    counters: dict[str, int]
    pkeys: tuple[int, ...]
    subnet_prefix: str | None  # of InfiniBand
    guid: str | None  # the same
    bonded: bool
    has_default_route: bool
    traffic_class: int | None  # of the whole port: -1 where none is set, None where the driver has no such setting
    has_local_parent: bool
    physical_function: str | None
    is_representor: bool
    is_iwarp: bool

    @property
    def name(self) -> str:
        return f"{self.device}:{self.number}"

    @property
    def location(self) -> str:
        """Return an identity of the port that stays the same when devices are renamed or renumbered."""
        return self.pci or self.netdev or self.device

    @property
    def card(self) -> str:
        return self.pci.rpartition(".")[0] if self.pci else self.location

    @property
    def model(self) -> hardware.Nic | None:
        return hardware.nic_model(*self.ids)

    @property
    def kind(self) -> str:
        ids = ":".join(part or "?" for part in self.ids) if any(self.ids) else "unidentified"
        layer = "RoCE" if self.link_layer == ETHERNET else self.link_layer or "unknown"
        return f"{self.model.name if self.model else ids} {layer}"

    @property
    def is_active(self) -> bool:
        return self.state == "ACTIVE"

    @property
    def has_link(self) -> bool:
        return self.is_active or self.physical_state == "LinkUp"

    @property
    def addresses(self) -> list[Address]:
        """Return the port's addresses, without the IPv6 link-local one that every RoCE port has."""
        return list(dict.fromkeys(gid.address for gid in self.gids if gid.address.version == 4 or gid.routable))

    @property
    def has_address(self) -> bool:
        return bool(self.networks) or any(gid.routable for gid in self.gids)

    @property
    def is_lent(self) -> bool:
        """Return whether a pod has the port's interface.

        The link is then up, and the host sees no interface and no GIDs.
        """
        return self.link_layer == ETHERNET and self.is_active and self.gid_slots > 0 and not (self.netdev or self.gids)

    def answers_to(self, name: str) -> bool:
        pci_names = [self.pci, self.pci.partition(":")[2]] if self.pci else []
        return name in (self.device, self.name, *self.netdevs) or name.lower() in pci_names


def names(ports: Iterable[Port]) -> str:
    return listed(port.name for port in ports)


def read_ports(facts: Facts, topology: Topology) -> list[Port]:
    uppers = _uppers(facts["netdevs"])
    return [
        _port(facts, topology, device, port, _stacked_on(port["netdevs"], uppers))
        for device in facts["devices"]
        for port in device["ports"]
    ]


def _port(facts: Facts, topology: Topology, device: RdmaDevice, port: RdmaPort, stack: frozenset[str]) -> Port:
    function = facts["pci"].get(device["pci"] or "", NO_FUNCTION)
    netdevs = facts["netdevs"]
    own = netdevs.get(port["netdev"] or "")
    visible = [netdevs[name] for name in sorted(stack) if name in netdevs]
    # An InfiniBand GID is made from the port's GUID and says nothing about addresses.
    gids = port["gids"] if port["link_layer"] == ETHERNET else []
    return Port(
        device=device["name"],
        number=port["number"],
        pci=device["pci"],
        ids=_ids(device, function),
        link_layer=port["link_layer"],
        state=port["state"],
        physical_state=port["physical_state"],
        rate=port["rate"],
        netdev=port["netdev"],
        netdevs=stack,
        mtu=own["mtu"] if own else None,
        networks=tuple(ipaddress.ip_network(network) for netdev in visible for network in netdev["networks"]),
        gids=tuple(Gid(gid["index"], parse_gid(gid["gid"]), gid["version"], gid["netdev"]) for gid in gids),
        gid_slots=port["gid_slots"],
        near_gpus=topology.near_gpus(device["pci"]),
        max_link=function.get("max_link"),
        manages_nvswitch=function.get("nvswitch_management", False),
        counters=port.get("counters", port["errors"]),
        pkeys=tuple(port.get("pkeys", ())),
        subnet_prefix=_subnet_prefix(port),
        guid=_guid(port),
        bonded=any(netdev["kind"] == "bond" for netdev in visible) or "_bond_" in device["name"],
        has_default_route=bool(stack & set(facts["default_route"])),
        traffic_class=port.get("traffic_class"),
        physical_function=function.get("physical_function"),
        has_local_parent=bool(function.get("physical_function") or device["subfunction"]),
        is_representor=port["representor"],
        is_iwarp=device["node_type"] == "RNIC",
    )


def _subnet_prefix(port: RdmaPort) -> str | None:
    if port["link_layer"] != INFINIBAND or not port["gids"]:
        return None
    return str(ipaddress.ip_network(f"{port['gids'][0]['gid']}/64", strict=False))


def _guid(port: RdmaPort) -> str | None:
    if port["link_layer"] != INFINIBAND or not port["gids"]:
        return None
    return ":".join(port["gids"][0]["gid"].split(":")[4:])


def _ids(device: RdmaDevice, function: PciFunction) -> tuple[str | None, str | None]:
    # mlx5 repeats the PCI device id, in decimal, in hca_type.
    mellanox = re.fullmatch(r"MT([0-9]{4,5})", device["hca_type"] or "")
    fallback = (hardware.MELLANOX, f"{int(mellanox[1]):04x}") if mellanox else (None, None)
    return function["vendor"] or fallback[0], function["device"] or fallback[1]


def _uppers(netdevs: dict[str, Netdev]) -> dict[str, set[str]]:
    """Return, by interface, the bonds, bridges and VLANs right on top of it."""
    uppers: dict[str, set[str]] = {}
    for name, netdev in netdevs.items():
        for lower in netdev["lowers"] if netdev["kind"] != "vrf" else ():
            uppers.setdefault(lower, set()).add(name)
    return uppers


def _stacked_on(own: list[str], uppers: dict[str, set[str]]) -> frozenset[str]:
    stack = set(own)
    while above := {upper for name in stack for upper in uppers.get(name, ())} - stack:
        stack |= above
    return frozenset(stack)
