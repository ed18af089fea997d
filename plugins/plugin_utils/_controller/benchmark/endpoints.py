"""What the benchmark needs to know of one host."""

from __future__ import annotations

from typing import Optional

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.checks.cabling import neighbour_of
from ....module_utils._gpufabric.checks.links import roce_mtu
from ....module_utils._gpufabric.checks.waivers import by_port_name
from ....module_utils._gpufabric.common import InputError, short_name
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.fabric.ports import Port
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.findings import explain
from ....module_utils._gpufabric.hardware import AMD, NVIDIA
from ....module_utils._gpufabric.lookups import is_vrf
from ....module_utils._gpufabric.state.devices import data_direct_functions
from ....module_utils._gpufabric.state.jobs import busy_with
from ....module_utils._gpufabric.state.stack import gpudirect
from ..network.record import read_network_record
from ..work.host import Host
from .capacity import gpu_link_capacity, ring_limit
from .model import Endpoints, Rail

GatewayAndPlane = tuple[Optional[str], Optional[int]]


def describe(host: Host) -> Endpoints:
    """Describe a host's rails. The caller asks the host for its programs and its GPUs' ROCm names."""
    facts, settings = host.facts, host.settings
    plan = make_plan(facts, settings)
    if not plan.rails:
        raise InputError(explain(plan.blockers) or "The host has no rail to measure.")
    applied = read_network_record(facts, paths.NETWORK_APPLIED).links
    declared: dict[str, GatewayAndPlane] = {link.interface: (link.gateway, link.plane) for link in applied}
    for rail in settings.fabric_network_rails or ():
        declared[rail["interface"]] = (rail.get("gateway"), rail.get("plane"))
    address = settings.benchmark_address or _default_address(facts)
    ports = [port for port in plan.rails if not port.is_lent]
    gpus = _deal_gpus(ports, plan, facts)
    return {
        "hostname": short_name(facts["hostname"]),
        "node": host.node_name,
        "address": address,
        "interface": _interface_of(address, facts),
        "leaf": _leaf(ports, facts),
        "busy": busy_with(facts, settings),
        "gpus": len(facts["gpus"]),
        "gpu_limit": ring_limit(facts),
        "dmabuf": gpudirect(facts, settings) == "dmabuf",
        "rails": [_rail(port, plan, facts, declared, gpus) for port in ports],
        "programs": {},
        "perftest": [],
        "ignored": list(settings.verify_ignore),
        "waivers": by_port_name(settings.verify_waivers, plan.ports),
    }


def _default_address(facts: Facts) -> str:
    """Return an address of the interface that has the default route, IPv4 for choice."""
    held = [cidr for name in facts["default_route"] for cidr in facts["netdevs"][name]["addresses"]]
    if not held:
        raise InputError("The host has no default route. Set benchmark_address to where its peers can reach it by TCP.")
    ipv4 = [cidr for cidr in held if ":" not in cidr]
    return (ipv4 or held)[0].partition("/")[0]


def _interface_of(address: str, facts: Facts) -> str | None:
    for name, netdev in facts["netdevs"].items():
        if any(cidr.startswith(f"{address}/") for cidr in netdev["addresses"]):
            return name
    return None


def _leaf(ports: list[Port], facts: Facts) -> str | None:
    """Return the host's leaf switch.

    In a rail-optimised fabric, hosts that share the leaf of one rail share those of the others.
    """
    far = neighbour_of(min(ports, key=lambda port: port.pci or ""), facts) if ports else None
    if far is None:
        return None
    return f"{far['name']} ({far['switch']})" if far["name"] not in ("", far["switch"]) else far["switch"]


def _data_direct_function(port: Port, facts: Facts) -> str | None:
    """Return the function through which the rail's card reaches a GPU. Both have the card's serial number."""
    serial = facts["pci"][port.pci].get("serial") if port.pci else None
    same = [each for each in data_direct_functions(facts) if serial and facts["pci"][each].get("serial") == serial]
    return same[0] if len(same) == 1 else None


def _deal_gpus(ports: list[Port], plan: FabricPlan, facts: Facts) -> dict[Port, str]:
    """Give each rail the least used of its nearest GPUs."""
    dealt: dict[Port, str] = {}
    usable = [gpu["pci"] for gpu in facts["gpus"] if gpu["vendor"] in (NVIDIA, AMD)]
    for port in ports:
        nearest, __ = plan.topology.nearest(_data_direct_function(port, facts) or port.pci, usable)
        if nearest:
            dealt[port] = min(nearest, key=list(dealt.values()).count)
    return dealt


def _rail(
    port: Port, plan: FabricPlan, facts: Facts, declared: dict[str, GatewayAndPlane], gpus: dict[Port, str]
) -> Rail:
    gid = plan.gids.targets.get(port)
    name = gid.netdev if gid and gid.netdev else port.netdev
    netdev = facts["netdevs"].get(name or "")
    cidr = None
    if gid:
        held = netdev["addresses"] if netdev else []
        cidr = next((entry for entry in held if entry.startswith(f"{gid.address}/")), str(gid.address))
    listed_as = sorted(declared.keys() & port.netdevs)
    gateway, plane = declared[listed_as[0]] if listed_as else (None, None)
    gpu = gpus.get(port)
    capacity = gpu_link_capacity(facts, gpu) if gpu else None
    return {
        "name": port.name,
        "device": port.device,
        "number": port.number,
        "link_layer": port.link_layer,
        "rate": port.rate,
        "up": port.is_active,
        "netdev": name,
        "mtu": netdev["mtu"] if netdev else None,
        "in_vrf": netdev is not None and is_vrf(facts, netdev["master"]),
        "gid_index": gid.index if gid else None,
        "cidr": cidr,
        "gateway": gateway,
        "plane": plane,
        "rdma_mtu": roce_mtu(port),
        "gpu": gpu,
        "gpu_is_amd": gpu is not None and facts["pci"][gpu]["vendor"] == AMD,
        "rocm_id": None,
        "data_direct": _data_direct_function(port, facts) is not None
        and str(plan.settings.nccl_settings.get("NCCL_IB_DATA_DIRECT")) != "0",
        "gpu_share": capacity / list(gpus.values()).count(gpu or "") if capacity else None,
    }
