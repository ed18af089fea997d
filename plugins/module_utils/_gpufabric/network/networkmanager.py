"""Rails for NetworkManager."""

from __future__ import annotations

import uuid

from .. import paths
from ..common import Data
from . import ini
from .layout import RULE_PRIORITY, Link

MODE = "0600"
RELOAD = [["nmcli", "connection", "reload"]]
_OFF = {"method": "disabled"}
_STABLE_GIDS = {"addr-gen-mode": "eui64", "ip6-privacy": 0}
_LINK_LOCAL = {"method": "link-local", **_STABLE_GIDS}
_ADDRESS_ONLY = {"method": "auto", "never-default": "true", "ignore-auto-dns": "true", "ignore-auto-routes": "true"}


def files(links: list[Link]) -> dict[str, list[str]]:
    return {
        paths.NETWORKMANAGER.format(name): ini.lines(*sections)
        for link in links
        for name, sections in _connections(link).items()
    }


def bring_up(changed: list[Link]) -> list[list[str]]:
    return [
        ["nmcli", "--wait=20", "connection", "up", f"gpufabric-{name}"]
        for link in changed
        for name in _connections(link)
    ]


def _connections(link: Link) -> dict[str, list[ini.Section]]:
    """Each comes after those that it stands on."""
    connections: dict[str, list[ini.Section]] = {}
    wire = ("ethernet", {"mtu": link.mtu})
    if link.vrf:
        connections[link.vrf] = [_head(link.vrf, "vrf"), ("vrf", {"table": link.table}), ("ipv4", _OFF), ("ipv6", _OFF)]
    if link.vlan:
        connections[link.interface] = [_head(link.interface, "ethernet"), wire, ("ipv4", _OFF), ("ipv6", _LINK_LOCAL)]
    connections[link.name] = [
        _head(link.name, "vlan" if link.vlan else "ethernet", link.vrf),
        wire,
        ("vlan", {"id": link.vlan, "parent": link.interface} if link.vlan else {}),
        ("ipv4", _OFF if link.is_ipv6 else _addressing(link)),
        ("ipv6", {**_addressing(link), **_STABLE_GIDS} if link.is_ipv6 else _LINK_LOCAL),
    ]
    return connections


def _head(name: str, kind: str, vrf: str | None = None) -> ini.Section:
    keys = {
        "id": f"gpufabric-{name}",
        "uuid": uuid.uuid5(uuid.NAMESPACE_URL, f"gpufabric:{name}"),
        "type": kind,
        "interface-name": name,
        "autoconnect-priority": 100,
        "autoconnect-retries": 0,
    }
    return "connection", {**keys, **({"master": vrf, "slave-type": "vrf"} if vrf else {})}


def _addressing(link: Link) -> Data:
    keys: Data = {"method": "manual", "address1": link.address} if link.address else dict(_ADDRESS_ONLY)
    for number, route in enumerate(link.routes, 1):
        keys[f"route{number}"] = ",".join(str(part) for part in (route.to, route.via, route.metric) if part)
        options = [route.via and "onlink=true", route.table and f"table={route.table}"]
        keys[f"route{number}_options"] = ",".join(str(option) for option in options if option)
    if link.source:
        keys["routing-rule1"] = f"priority {RULE_PRIORITY} from {link.source} table {link.table}"
    return keys
