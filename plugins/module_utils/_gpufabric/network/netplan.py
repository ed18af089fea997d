"""Rails for netplan, which hands them to systemd-networkd."""

from __future__ import annotations

import json

from .. import paths
from ..common import Data
from . import networkd
from .layout import RULE_PRIORITY, Link

MODE = "0600"
# Not `netplan apply`, which would touch every interface of the host.
RELOAD = [["netplan", "generate"], *networkd.RELOAD]
bring_up = networkd.bring_up
_ADDRESS_ONLY = dict.fromkeys(("use-dns", "use-ntp", "use-routes", "use-mtu", "use-hostname"), False)


def files(links: list[Link]) -> dict[str, list[str]]:
    """JSON is YAML."""
    kinds: Data = {"ethernets": {}, "vlans": {}, "vrfs": {}}
    for link in links:
        kinds["ethernets"][link.interface] = _wire(link)
        if link.vlan:
            kinds["vlans"][link.name] = {"id": link.vlan, "link": link.interface, **_wire(link)}
        kinds["vlans" if link.vlan else "ethernets"][link.name].update(_addressing(link))
        if link.vrf:
            kinds["vrfs"][link.vrf] = {"renderer": "networkd", "table": link.table, "interfaces": [link.name]}
    network = {"version": 2, **{kind: entries for kind, entries in kinds.items() if entries}}
    return {paths.NETPLAN: json.dumps({"network": network}, indent=2).splitlines()} if links else {}


def _wire(link: Link) -> Data:
    # The defaults are spelled out, as netplan merges ours over an installer's definition of the same name.
    return {
        "renderer": "networkd",
        "mtu": link.mtu,
        "optional": True,
        "ignore-carrier": True,
        **dict.fromkeys(("dhcp4", "dhcp6", "accept-ra", "ipv6-privacy"), False),
        "link-local": ["ipv6"],
        "ipv6-address-generation": "eui64",
    }


def _addressing(link: Link) -> Data:
    routes = [
        {
            "to": route.to,
            **({"via": route.via, "on-link": True} if route.via else {"scope": "link"}),
            **({"table": route.table} if route.table else {"metric": route.metric}),
        }
        for route in link.routes
    ]
    rule = {"from": link.source, "table": link.table, "priority": RULE_PRIORITY}
    return {
        **({"addresses": [link.address]} if link.address else {"dhcp4": True, "dhcp4-overrides": _ADDRESS_ONLY}),
        **({"routes": routes} if routes else {}),
        **({"routing-policy": [rule]} if link.source else {}),
    }
