"""plan.json: each port, chosen or not, with its reason."""

from __future__ import annotations

from ..checks.pcie import check_placement
from ..common import Data
from ..fabric.plan import Plan
from ..fabric.ports import Port
from ..findings import reviewed


def describe_plan(plan: Plan) -> Data:
    topology = plan.topology
    findings = reviewed([*plan.findings, *check_placement(plan)], ())
    return {
        "safe": plan.conf is not None,
        "nccl_ib_hca": plan.hca,
        "gid": {"keys": plan.gids.keys, "index": plan.gids.common_index, "reason": plan.gids.reason},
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


def _port(plan: Plan, port: Port) -> Data:
    gpus, distance = plan.topology.nearest(port.pci, plan.topology.gpus)
    gid = plan.gids.targets.get(port)
    chosen = port in plan.rails
    return {
        "name": port.name,
        "device": port.device,
        "port": port.number,
        "pci": port.pci,
        "netdev": port.netdev,
        "kind": port.kind,
        "link_layer": port.link_layer,
        "state": port.state,
        "rate": port.rate,
        "numa_node": plan.topology.numa_node(port.pci),
        "chosen": chosen,
        "reason": f"is one of {plan.selection.reason}"
        if chosen and not plan.settings.hca
        else "is in nccl_ib_hca"
        if chosen
        else plan.selection.left_out.get(port, "is undecided, as no plan is safe"),
        "gpus": gpus,
        "distance": distance,
        "gid_index": gid.index if gid else None,
        "gid": str(gid.address) if gid else None,
    }
