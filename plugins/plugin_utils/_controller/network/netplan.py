"""Rails for netplan, which hands them to systemd-networkd."""

from __future__ import annotations

import json

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.network.layout import RULE_PRIORITY, Link, Route
from ..work.step import Step
from . import networkd

# Not `netplan apply`, which would touch every interface of the host.
RELOAD = [["netplan", "generate"], *networkd.RELOAD]
_ADDRESS_ONLY = dict.fromkeys(("use-dns", "use-ntp", "use-routes", "use-mtu", "use-hostname"), False)


def write(step: Step, links: list[Link]) -> None:
    if links:
        # netplan reads JSON as YAML, and in JSON no name needs care in quoting.
        document = json.dumps({"network": _network(links)}, indent=2)
        variables: dict[str, object] = {"document": document, "rails": [link.variables() for link in links]}
        step.want(managed_files.NETPLAN, variables)


def _network(links: list[Link]) -> Data:
    kinds: Data = {"ethernets": {}, "vlans": {}, "vrfs": {}}
    for link in links:
        kinds["ethernets"][link.interface] = _interface(link)
        if link.vlan:
            kinds["vlans"][link.name] = {"id": link.vlan, "link": link.interface, **_interface(link)}
        kinds["vlans" if link.vlan else "ethernets"][link.name].update(_addressing(link))
        if link.vrf:
            kinds["vrfs"][link.vrf] = {"renderer": "networkd", "table": link.table, "interfaces": [link.name]}
    return {"version": 2, **{kind: entries for kind, entries in kinds.items() if entries}}


def _interface(link: Link) -> Data:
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
    keys: Data = {}
    if link.address:
        keys["addresses"] = [link.address]
    else:
        keys.update({"dhcp4": True, "dhcp4-overrides": _ADDRESS_ONLY})
    if link.routes:
        keys["routes"] = [_route(route) for route in link.routes]
    if link.source:
        keys["routing-policy"] = [{"from": link.source, "table": link.table, "priority": RULE_PRIORITY}]
    return keys


def _route(route: Route) -> Data:
    next_hop = {"via": route.via, "on-link": True} if route.via else {"scope": "link"}
    place = {"table": route.table} if route.table else {"metric": route.metric}
    return {"to": route.to, **next_hop, **place}
