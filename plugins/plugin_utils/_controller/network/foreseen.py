"""A host's facts as they will be once its rails have their names and addresses, for planning the later steps."""

from __future__ import annotations

import copy
import ipaddress
from collections.abc import Mapping
from typing import cast

from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.facts import Facts, GidEntry, Netdev, RdmaPort
from ....module_utils._gpufabric.hardware import ETHERNET
from ....module_utils._gpufabric.network.layout import Link
from ....module_utils._gpufabric.settings.variables import Settings


def renamed(facts: Facts, devices: Mapping[str, str], interfaces: Mapping[str, str]) -> Facts:
    """Return a copy of the facts in which these RDMA devices and interfaces have their new names."""

    def interface(name: str) -> str:
        return interfaces.get(name, name)

    def by_new_name(values: Data) -> Data:
        parts = ((name.partition(":"), value) for name, value in values.items())
        return {devices.get(name, interface(name)) + colon + port: value for (name, colon, port), value in parts}

    facts = copy.deepcopy(facts)
    facts["netdevs"] = {interface(name): netdev for name, netdev in facts["netdevs"].items()}
    for netdev in facts["netdevs"].values():
        netdev["lowers"] = list(map(interface, netdev["lowers"]))
    for device in facts["devices"]:
        device["name"] = devices.get(device["name"], device["name"])
        for port in device["ports"]:
            port["netdev"] = port["netdev"] and interface(port["netdev"])
            port["netdevs"] = list(map(interface, port["netdevs"]))
            for gid in port["gids"]:
                gid["netdev"] = gid["netdev"] and interface(gid["netdev"])
    untyped = cast(Data, facts)
    for key in untyped.keys() & {"qos", "neighbours", "subnet_managers", "node_descriptions"}:
        untyped[key] = by_new_name(untyped[key])
    return facts


def give_addresses(facts: Facts, links: list[Link], settings: Settings) -> None:
    """Change the facts as bringing these links up would. Each GID is put where mlx5 puts it on a fresh port."""
    for position, link in enumerate(links):
        netdev = facts["netdevs"][link.interface]
        # The carrier of an interface that is switched off cannot be read, and shows as present.
        was_off = netdev["state"] == "down" and netdev["carrier"]
        netdev.update({"mtu": link.mtu, "state": "up" if was_off else netdev["state"]})
        address = ipaddress.ip_interface(link.address or _example_lease(position, settings))
        addressed: Netdev = {
            **netdev,
            "addresses": [str(address)],
            "networks": [str(address.network)],
            "has_gateway": bool(link.gateway and link.prefixes),
        }
        if link.vlan:
            addressed.update({"kind": "vlan", "pci": None, "lowers": [link.interface]})
        facts["netdevs"][link.name] = addressed
        for device in facts["devices"]:
            for port in device["ports"]:
                if port["link_layer"] == ETHERNET and link.interface in port["netdevs"]:
                    _refill_gids(port, link, str(address.ip), settings)
                    if was_off:
                        port.update({"state": "ACTIVE", "physical_state": "LinkUp", "rate": None})
                    facts.setdefault("foreseen_ports", []).append(f"{device['name']}:{port['number']}")


def _refill_gids(port: RdmaPort, link: Link, address: str, settings: Settings) -> None:
    entries = [("fe80::1", link.interface), *([("fe80::1", link.name)] if link.vlan else [])]
    entries.append((address if ":" in address else f"::ffff:{address}", link.name))
    slots = [(gid, netdev, version) for gid, netdev in entries for version in (1, 2)]
    # An index that the operator has asked for cannot be refuted before the address is there.
    last = settings.gid_index if isinstance(settings.gid_index, int) else len(slots) - 1
    port["gids"] = [
        GidEntry(index=index, gid=gid, version=version, netdev=netdev)
        for index, (gid, netdev, version) in enumerate(slots, last + 1 - len(slots))
        if index >= 0
    ]
    port.update({"netdev": link.interface, "netdevs": list(dict.fromkeys([link.interface, link.name]))})


def _example_lease(position: int, settings: Settings) -> str:
    """Return an address that stands for the one that DHCP will give. No plan shows it."""
    declared = [subnet for subnet in settings.rdma_fabric_subnets if ":" not in subnet]
    subnet = ipaddress.ip_network([*declared, "192.0.2.0/24"][0])
    return f"{subnet[(position + 1) % subnet.num_addresses]}/{subnet.prefixlen}"
