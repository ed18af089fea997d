"""Rails that look healthy and are impaired: half a bond, no route to the peers, or a card without its driver."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..facts import Facts
from ..findings import Finding, error_if, finding
from ..hardware import ETHERNET
from ..probe.pci import nvswitch_slots, slot_of


def check_bonds(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    netdevs = facts["netdevs"]
    for port in plan.rails:
        bonds = [name for name in sorted(port.netdevs & netdevs.keys()) if netdevs[name]["kind"] == "bond"]
        for bond in bonds if port.is_active else ():
            members = [name for name in netdevs[bond]["lowers"] if name in netdevs]
            if down := [name for name in members if netdevs[name]["state"] == "down" or not netdevs[name]["carrier"]]:
                is_spare = netdevs[bond].get("bond_mode") == "active-backup"
                loss = "it has no spare" if is_spare else "it has lost that share of its bandwidth"
                message = f"In its bond {bond}, {listed(down)} is down, so {loss}."
                remedy = f"Check the cable and the switch port of {listed(down)}."
                yield finding("rail_degraded", port.name, message, remedy, error_if(not is_spare))


def check_routes(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    """Report rails that lack a route.

    Two hosts that are cabled to each other need no route, so the rails are compared with each other.
    """
    rails = [port for port in plan.rails if port.link_layer == ETHERNET and port.is_active and port.networks]
    known = {port: [facts["netdevs"][name] for name in port.netdevs & facts["netdevs"].keys()] for port in rails}
    if not all("has_gateway" in netdev for netdevs in known.values() for netdev in netdevs):
        return
    routed = [port for port in rails if not port.has_default_route and any(each["has_gateway"] for each in known[port])]
    unrouted = [port for port in rails if port not in routed and not port.has_default_route]
    remedy = "Add the route, or give the rail a `gateway` in fabric_network_rails."
    for port in unrouted:
        if routed and (_is_point_to_point(port) or len(routed) > len(unrouted)):
            message = f"It has no route beyond {listed(port.networks)}, while other rails have."
            yield finding("route_missing", port.name, message, remedy, error_if(_is_point_to_point(port)))
        # Only a live host shows the routes of every table.
        elif _is_point_to_point(port) and "neighbours" in facts and len(rails) > 2:
            message = f"It has no route beyond {listed(port.networks)}, so it reaches only the far end of its cable."
            yield finding("route_missing", port.name, message, remedy, "warning")


def _is_point_to_point(port: Port) -> bool:
    return all(network.num_addresses <= 4 for network in port.networks)


def check_unbound_cards(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    """Report a card of the rails' model that has no driver, as when its probe failed. The record knows lost rails."""
    models, near = {port.ids for port in plan.rails}, any(port.near_gpus for port in plan.rails)
    accounted_for = {port.card for port in plan.ports} | nvswitch_slots(facts["pci"])
    accounted_for |= {slot_of(rail.location) for rail in plan.record.rails}
    excluded = {name.lower() for name in plan.settings.rdma_exclude}
    if plan.record.hardware.accepted_fewer_rails or plan.settings.rdma_expected_rails or plan.settings.hca:
        return
    for address, function in facts["pci"].items():
        is_like_a_rail = (function["vendor"], function["device"]) in models and not function.get("physical_function")
        if not is_like_a_rail or function.get("driver") or slot_of(address) in accounted_for:
            continue
        is_placed_alike = bool(plan.topology.near_gpus(address)) == near
        if is_placed_alike and excluded.isdisjoint({address, address.partition(":")[2]}):
            message = "This card is of the rails' model, and no driver has taken it."
            remedy = (
                "Look for the cause with `dmesg`, and power-cycle the host. If it is no rail, add it to rdma_exclude."
            )
            yield finding(
                "rail_missing", address, message, remedy, error_if(near or len(plan.rails) < len(facts["gpus"]))
            )
