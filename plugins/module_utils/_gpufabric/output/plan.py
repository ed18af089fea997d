"""plan.json: each port, chosen or not, with its reason."""

from __future__ import annotations

from typing import TypedDict

from ..checks.pcie import check_placement
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..findings import FindingData, worst_first


class PortChoice(TypedDict):
    name: str
    device: str
    port: int
    pci: str | None
    netdev: str | None
    kind: str
    link_layer: str | None
    state: str | None
    rate: float | None
    numa_node: int | None
    chosen: bool
    reason: str
    gpus: list[str]  # the nearest
    distance: str | None
    gid_index: int | None
    gid: str | None


class GidChoice(TypedDict):
    keys: dict[str, str]
    index: int | None
    reason: str


class GpuDistances(TypedDict):
    pci: str
    numa_node: int | None
    distances: dict[str, str | None]  # by port


class PlanDescription(TypedDict):
    safe: bool
    nccl_ib_hca: str | None
    gid: GidChoice
    ports: list[PortChoice]
    gpus: list[GpuDistances]
    findings: list[FindingData]


def describe_plan(plan: FabricPlan) -> PlanDescription:
    topology = plan.topology
    findings = worst_first([*plan.findings, *check_placement(plan)])
    return {
        "safe": plan.conf is not None,
        "nccl_ib_hca": plan.hca,
        "gid": {
            "keys": plan.gids.keys,
            "index": None if plan.foreseen else plan.gids.common_index,
            "reason": plan.gids.reason,
        },
        "ports": [_port(plan, port) for port in plan.ports],
        "gpus": [
            {
                "pci": gpu,
                "numa_node": topology.numa_node(gpu),
                "distances": {port.name: topology.distance(gpu, port.pci) for port in plan.ports},
            }
            for gpu in topology.gpus
        ],
        "findings": [item.to_data() for item in findings],
    }


def _port(plan: FabricPlan, port: Port) -> PortChoice:
    gpus, distance = plan.topology.nearest(port.pci, plan.topology.gpus)
    gid = None if port in plan.foreseen else plan.gids.targets.get(port)
    return {
        "name": port.name,
        "device": port.device,
        "port": port.number,
        "pci": port.pci,
        "netdev": port.netdev,
        "kind": port.kind,
        "link_layer": port.link_layer,
        "state": None if port in plan.foreseen and port.rate is None else port.state,
        "rate": port.rate,
        "numa_node": plan.topology.numa_node(port.pci),
        "chosen": port in plan.rails,
        "reason": _reason(plan, port),
        "gpus": gpus,
        "distance": distance,
        "gid_index": gid.index if gid else None,
        "gid": str(gid.address) if gid else None,
    }


def _reason(plan: FabricPlan, port: Port) -> str:
    if port not in plan.rails:
        return plan.selection.left_out.get(port, "is undecided, as no plan is safe")
    return "is in nccl_ib_hca" if plan.settings.hca else f"is one of {plan.selection.reason}"
