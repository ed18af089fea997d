"""The rails' names, addresses and MTUs, compared with the inventory."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator

from ..common import InputError, listed
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..facts import Facts
from ..findings import SITE, Finding, error_if, finding
from ..hardware import ETHERNET
from ..network.layout import Link
from ..network.table import AddressRow, address_rows
from ..network.wanted import describe_missing, wanted_network

_REMEDY = f"Run {SITE}, or correct the inventory."


def check_network(facts: Facts, plan: FabricPlan) -> tuple[list[Finding], list[AddressRow] | None]:
    """Return the findings, and the rails' wanted addresses if those are known."""
    settings = plan.settings
    if not (settings.fabric_network_scheme or settings.fabric_network_rails or settings.rdma_rail_names):
        return [], None if settings.fabric_network_url else []
    try:
        wanted = wanted_network(facts, settings, settings.fabric_network_rails)
    except InputError as error:
        return [finding("network_drift", "host", "Its rails cannot be compared with the inventory.", str(error))], None
    found = [
        finding("network_drift", link.interface, describe_missing(link, facts), _REMEDY) for link in wanted.missing
    ]
    for now, name in wanted.naming.devices.items() if settings.rdma_rail_names else ():
        found.append(
            finding("network_drift", now, f"With rdma_rail_names, this device must be {name}.", f"Run {SITE}.")
        )
    for link in wanted.links or ():
        if now := wanted.present.get(link.interface, ""):
            found += _compare(link, now, next((port for port in plan.ports if now in port.netdevs), None), facts, plan)
    return found, None if wanted.links is None else address_rows(wanted, facts, settings)


def _compare(link: Link, now: str, port: Port | None, facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    name = f"{now}.{link.vlan}" if link.vlan else now
    subject, netdev = port.name if port else now, facts["netdevs"].get(name)
    if not facts["netdevs"][now]["carrier"]:
        return  # it may have lost its address with its link, and port_down says that
    if netdev is None:
        yield finding("network_drift", subject, f"The inventory gives it the VLAN {name}, which is missing.", _REMEDY)
        return
    if link.address and "addresses" not in facts.get("read_failures", {}):
        wanted = ipaddress.ip_interface(link.address)
        used = plan.gids.targets.get(port) if port else None
        held = netdev["addresses"] or _addresses_in_copy(netdev["networks"], port, name)
        if link.address not in held and not (
            link.is_infiniband and not held and str(wanted.network) in netdev["networks"]
        ):
            message = f"{name} has {listed(held) or 'no address'}, and the inventory gives it {link.address}."
            yield finding("network_drift", subject, message, _REMEDY)
        elif used and used.address != wanted.ip and used.address.version == wanted.version:
            message = f"Jobs use its address {used.address}, and not the inventory's {link.address}."
            yield finding("network_drift", subject, message, "Remove the other address, or set rdma_fabric_subnets.")
    if netdev["mtu"] not in (None, link.mtu):
        message = f"{name} has the MTU {netdev['mtu']}, and the inventory gives it {link.mtu}."
        is_slower = (netdev["mtu"] or 0) < link.mtu and not link.is_infiniband  # RDMA on InfiniBand does not use it
        yield finding("network_drift", subject, message, _REMEDY, error_if(is_slower))


def _addresses_in_copy(networks: list[str], port: Port | None, name: str) -> list[str]:
    """Return a port's addresses in a copy of a host.

    `ip` cannot be asked in a copy of a host, but the GID table and the routes tell a RoCE port's addresses.
    """
    gids = port.gids if port and port.link_layer == ETHERNET else ()
    addresses = dict.fromkeys(gid.address for gid in gids if gid.routable and gid.netdev == name)
    subnets = list(map(ipaddress.ip_network, networks))
    return [f"{address}/{subnet.prefixlen}" for address in addresses for subnet in subnets if address in subnet]
