"""A host in brief, for its report and for comparing it with others."""

from __future__ import annotations

from typing import TypedDict

from ..common import short_name
from ..fabric.nccl_model import Environment
from ..fabric.plan import FabricPlan
from ..fabric.ports import NO_FUNCTION, Port
from ..facts import Facts, Neighbour, PciFunction
from ..hardware import ETHERNET
from ..state import imex
from ..state.devices import can_have_gpudirect, has_imex
from ..state.stack import gpudirect, versions
from .cabling import neighbour_of
from .links import roce_mtu
from .slurm_node import SlurmNode, slurm_node
from .subnets import partition

_NO_SOCKET = -1
_NO_SWITCH = "~"  # sorts after every address


class RailSummary(TypedDict):
    name: str
    pci: str | None
    kind: str
    state: str | None
    physical_state: str | None
    link_layer: str | None
    rate: float | None
    mtu: int | None
    firmware: str | None
    gid_index: int | None
    subnet: str | None
    addresses: list[str] | None  # without their prefix lengths
    partition: str | None
    proven: str | None  # by the self-test, if it was asked for
    neighbour: Neighbour | None
    declared_switch: str | None
    hardware_address: str | None  # its GUID, or its MAC address
    slot: str | None
    serial: str | None  # of its card


class BranchPort(TypedDict):
    name: str
    kind: str
    rail: bool


class Branch(TypedDict):
    """The devices under one root port's switch, or those that hang on a socket directly."""

    socket: int | None
    switch: bool
    gpus: list[str]
    ports: list[BranchPort]


class Summary(TypedDict):
    node: str  # its name in the scheduler
    gpus: list[str]
    driver: str | None
    ofed: str | None
    doca: str | None
    nvlsm: str | None
    gpudirect: str | None
    hca: str | None
    nvlink_domain: str | None  # its inventory group
    clique: str | None
    slurm: SlurmNode | None
    layout: list[Branch]
    rails: list[RailSummary]
    # Whether the operator has settled how many there should be, so that peers have no say.
    gpus_settled: bool
    rails_settled: bool
    rate_settled: bool
    partition_settled: bool


def summarise(facts: Facts, plan: FabricPlan, environment: Environment, proven: dict[str, str]) -> Summary:
    settings, record = plan.settings, plan.record.hardware
    excluded = [port for port in plan.ports if any(map(port.answers_to, settings.rdma_exclude))]
    excludes_a_rail = any(port.kind == rail.kind for port in excluded for rail in plan.rails)
    running = versions(facts)
    firmware = {device["name"]: device["firmware"] for device in facts["devices"]}
    return {
        "node": settings.rdma_drain_node or short_name(facts["hostname"]),
        "gpus": [gpu["model"] for gpu in facts["gpus"]],
        "driver": running.driver,
        "ofed": facts["ofed"]["version"],
        "doca": running.doca,
        "nvlsm": running.nvlsm,
        "gpudirect": gpudirect(facts, settings) if can_have_gpudirect(facts) else None,
        "hca": plan.hca,
        "nvlink_domain": settings.nvidia_driver_imex_group if has_imex(facts) else None,
        "clique": next(iter(imex.cliques(facts)), None),
        "slurm": slurm_node(facts, plan.topology),
        "layout": _layout(facts, plan),
        "rails": [
            {
                "name": port.name,
                "pci": port.pci,
                "kind": port.kind,
                "state": port.state,
                "physical_state": port.physical_state,
                "link_layer": port.link_layer,
                "rate": port.rate,
                "mtu": roce_mtu(port),
                "firmware": firmware[port.device],
                "gid_index": plan.gids.targets[port].index if port in plan.gids.targets else None,
                "subnet": _subnet(port, plan),
                "addresses": _addresses(port, facts),
                "partition": partition(port, environment) if port.is_active else None,
                "proven": proven.get(port.name),
                "neighbour": neighbour_of(port, facts),
                "declared_switch": next(
                    (to for name, to in settings.cabling_map.items() if port.answers_to(name)), None
                ),
                "hardware_address": _hardware_address(port, facts),
                "slot": _card(port, facts).get("slot"),
                "serial": _card(port, facts).get("serial"),
            }
            for port in plan.rails
        ],
        "gpus_settled": settings.rdma_expected_gpus is not None or record.accepted_fewer_gpus,
        "rails_settled": bool(settings.rdma_expected_rails) or record.accepted_fewer_rails or excludes_a_rail,
        "rate_settled": bool(settings.rdma_expected_rate),
        "partition_settled": settings.nccl_ib_partition is not None,
    }


def _addresses(port: Port, facts: Facts) -> list[str]:
    """Return the interfaces' own, or in a copy of a host those of the GID table. A pod's are left out."""
    own = [facts["netdevs"][name] for name in sorted(port.netdevs & facts["netdevs"].keys())]
    held = [cidr.partition("/")[0] for netdev in own for cidr in netdev["addresses"] if not cidr.startswith("169.254.")]
    in_table = [str(gid.address) for gid in port.gids if gid.routable and gid.netdev in facts["netdevs"]]
    return list(dict.fromkeys(held or in_table))


def _hardware_address(port: Port, facts: Facts) -> str | None:
    netdev = facts["netdevs"].get(port.netdev or "")
    return netdev["mac"] if netdev and port.link_layer == ETHERNET else port.guid


def _card(port: Port, facts: Facts) -> PciFunction:
    return facts["pci"].get(port.physical_function or port.pci or "", NO_FUNCTION)


def _subnet(port: Port, plan: FabricPlan) -> str | None:
    if not port.is_active:
        return None
    if port not in plan.gids.targets:
        return port.subnet_prefix
    address = plan.gids.targets[port].address
    return next((str(network) for network in port.networks if address in network), None)


def _layout(facts: Facts, plan: FabricPlan) -> list[Branch]:
    branches: dict[tuple[int, str], Branch] = {}

    def branch_of(address: str | None) -> Branch:
        socket, function = plan.topology.socket(address), facts["pci"].get(address or "")
        parents = function["parents"] if function else []
        switch = parents[1] if len(parents) > 2 else _NO_SWITCH
        place = (_NO_SOCKET if socket is None else socket, switch)
        return branches.setdefault(place, {"socket": socket, "switch": switch != _NO_SWITCH, "gpus": [], "ports": []})

    for gpu in facts["gpus"]:
        branch_of(gpu["pci"])["gpus"].append(gpu["model"])
    for port in plan.ports:
        branch_of(port.pci)["ports"].append({"name": port.name, "kind": port.kind, "rail": port in plan.rails})
    return [branches[place] for place in sorted(branches)]
