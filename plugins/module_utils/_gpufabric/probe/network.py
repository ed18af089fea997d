"""Network interfaces, what they are stacked on, and their routes."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..common import Network
from ..facts import Netdev
from . import connection
from .tree import Tree

_NET = "/sys/class/net"
_PCI_ADDRESS = re.compile(r"/([0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])(?=/)")
_VRF_FLAGS = 0x480  # MASTER and NOARP; a VRF has no DEVTYPE
_RTF_GATEWAY = 0x2
_RTF_REJECT = 0x200


class _Route(NamedTuple):
    netdev: str
    network: Network
    flags: int
    metric: int


def read_interfaces(tree: Tree) -> tuple[dict[str, Netdev], list[str]]:
    """Return the interfaces by name, and those that carry the default route."""
    routes = [route for route in _routes(tree) if not route.flags & _RTF_REJECT]
    names = [
        name
        for name in tree.names(_NET)
        if name != "lo" and tree.names(f"{_NET}/{name}") and not _is_container_link(tree, name)
    ]
    addresses = connection.read_addresses(tree) if names else {}
    netdevs = {name: _netdev(tree, name, routes, addresses.get(name, [])) for name in names}
    for name, netdev in netdevs.items():
        master = netdevs.get(netdev["master"] or "")
        if master is not None and name not in master["lowers"]:
            master["lowers"].append(name)
    return netdevs, _default_route(routes, netdevs)


def _netdev(tree: Tree, name: str, routes: list[_Route], addresses: list[str]) -> Netdev:
    directory = f"{_NET}/{name}"
    entries = tree.names(directory)
    above = _PCI_ADDRESS.findall(tree.resolve(directory))
    lowers = [entry.removeprefix("lower_") for entry in entries if entry.startswith("lower_")]
    members = (tree.value(f"{directory}/bonding/slaves") or "").split()
    on_link = [route.network for route in routes if route.netdev == name and not route.flags & _RTF_GATEWAY]
    netdev: Netdev = {
        "index": tree.number(f"{directory}/ifindex"),
        "link_local": any(network.version == 4 and network.is_link_local for network in on_link),
        "has_gateway": any(route.netdev == name and route.flags & _RTF_GATEWAY for route in routes),
        "kind": _kind(tree, directory, entries),
        "state": tree.value(f"{directory}/operstate", r"([a-z]+)"),
        "carrier": tree.number(f"{directory}/carrier") != 0,  # unreadable while the interface is down
        "pci": above[-1] if above else None,
        "mtu": tree.number(f"{directory}/mtu"),
        "mac": tree.value(f"{directory}/address", r"([0-9a-f:]+)"),
        "port_name": tree.value(f"{directory}/phys_port_name"),
        "master": tree.link_name(f"{directory}/master"),
        "lowers": list(dict.fromkeys(lowers + members)),
        "networks": [
            str(network)
            for network in dict.fromkeys(on_link)
            if network.prefixlen and not (network.is_link_local or network.is_multicast)
        ],
        "addresses": addresses,
        "strict_arp": any(
            tree.number(f"/proc/sys/net/ipv4/conf/{scope}/{setting}")
            for scope in ("all", name)
            for setting in ("arp_ignore", "arp_filter")
        ),
    }
    if netdev["kind"] == "bond" and (mode := tree.value(f"{directory}/bonding/mode", r"(\S+).*")):
        netdev["bond_mode"] = mode
    return netdev


def add_gateways_of_all_tables(tree: Tree, netdevs: dict[str, Netdev]) -> None:
    """Add the gateways of every routing table to the interfaces.

    /proc/net/route has only the main table, and rails often have one each.
    """
    for route in connection.ask_ip(tree, "route", "show", "table", "all"):
        for hop in route.get("nexthops", [route]):
            if hop.get("dev") in netdevs and ("gateway" in hop or "via" in hop):
                netdevs[hop["dev"]]["has_gateway"] = True


def _kind(tree: Tree, directory: str, entries: list[str]) -> str | None:
    if "bonding" in entries:
        return "bond"
    flags = int(tree.value(f"{directory}/flags", r"0x([0-9a-f]{1,8})") or "0", 16)
    if flags & _VRF_FLAGS == _VRF_FLAGS:
        return "vrf"
    device_type = re.search(r"^DEVTYPE=(\w+)$", tree.text(f"{directory}/uevent") or "", re.MULTILINE)
    return device_type[1] if device_type else None


def _is_container_link(tree: Tree, name: str) -> bool:
    """Return whether an interface is a veth. Kubernetes nodes have hundreds, and none can carry a rail."""
    directory = f"{_NET}/{name}"
    return name.startswith(("veth", "cali", "lxc")) and not tree.exists(f"{directory}/device")


def _default_route(routes: list[_Route], netdevs: dict[str, Netdev]) -> list[str]:
    # /proc/net/ipv6_route mixes all tables, so a VRF's own default must not pass for the host's.
    in_vrf = {name for netdev in netdevs.values() if netdev["kind"] == "vrf" for name in netdev["lowers"]}
    defaults = [route for route in routes if not route.network.prefixlen and route.netdev not in in_vrf]
    best = min(((route.network.version, route.metric) for route in defaults), default=None)
    return sorted({route.netdev for route in defaults if (route.network.version, route.metric) == best})


def _routes(tree: Tree) -> Iterator[_Route]:
    for path, parse in (("/proc/net/route", _ipv4_route), ("/proc/net/ipv6_route", _ipv6_route)):
        for line in tree.lines(path):
            try:
                yield parse(line.split())
            except (ValueError, IndexError):
                continue  # the header, or a garbled line


def _ipv4_route(words: list[str]) -> _Route:
    address, mask = (ipaddress.IPv4Address(bytes.fromhex(words[column])[::-1]) for column in (1, 7))
    return _Route(words[0], ipaddress.IPv4Network(f"{address}/{mask}"), int(words[3], 16), int(words[6]))


def _ipv6_route(words: list[str]) -> _Route:
    network = ipaddress.IPv6Network((bytes.fromhex(words[0]), int(words[1], 16)))
    return _Route(words[9], network, int(words[8], 16), int(words[5], 16))
