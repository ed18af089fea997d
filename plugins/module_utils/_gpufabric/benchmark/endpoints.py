"""What the benchmark needs to know of one host."""

from __future__ import annotations

from .. import paths
from ..common import Data, InputError, listed
from ..fabric.plan import Plan, make_plan
from ..fabric.ports import Port
from ..findings import explain
from ..network.record import read_network_record
from ..stack import chain, state
from ..stack.scheduler import node_name
from ..stack.step import Host


def describe(host: Host) -> Data:
    facts, settings = host.facts, host.settings
    plan = make_plan(facts, settings)
    if not plan.rails:
        raise InputError(explain(plan.blockers) or "The host has no rail to measure.")
    declared = {
        **{link.interface: vars(link) for link in read_network_record(facts, paths.NETWORK_APPLIED).links},
        **{rail["interface"]: rail for rail in settings.fabric_network_rails or ()},
    }
    reachable = [address for name in facts["default_route"] for address in facts["netdevs"][name]["addresses"]]
    address = settings.benchmark_address or min(reachable, key=lambda cidr: ":" in cidr, default="").partition("/")[0]
    if not address:
        raise InputError("The host has no default route. Set benchmark_address to where its peers can reach it by TCP.")
    return {
        "hostname": (facts["hostname"] or "").partition(".")[0],
        "node": node_name(host),
        "address": address,
        "busy": listed(chain.jobs(host)[:3]),
        "gpus": len(facts["gpus"]),
        "dmabuf": state.gpudirect(facts, settings) == "dmabuf",
        "rails": [_rail(port, plan, facts, declared) for port in plan.rails if not port.is_lent],
    }


def _rail(port: Port, plan: Plan, facts: Data, declared: Data) -> Data:
    gid = plan.gids.targets.get(port)
    name = (gid and gid.netdev) or port.netdev
    netdev = facts["netdevs"].get(name, {})
    given: Data = next((declared[name] for name in sorted(port.netdevs) if name in declared), {})
    held = [cidr for cidr in netdev.get("addresses", []) if gid and cidr.startswith(f"{gid.address}/")]
    gpus, _ = plan.topology.nearest(port.pci, plan.topology.gpus)
    return {
        **{key: getattr(port, key) for key in ("name", "device", "number", "link_layer", "rate")},
        "up": port.is_active,
        "netdev": name,
        "mtu": netdev.get("mtu"),
        "in_vrf": facts["netdevs"].get(netdev.get("master"), {}).get("kind") == "vrf",
        "gid_index": gid and gid.index,
        "cidr": held[0] if held else gid and str(gid.address),
        "gateway": given.get("gateway"),
        "plane": given.get("plane"),
        "gpu": next(iter(gpus), None),
    }
