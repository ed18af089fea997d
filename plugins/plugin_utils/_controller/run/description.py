"""plan.json: the choice of ports, and the work that `site` would do."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.fabric.plan import FabricPlan
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.network.table import AddressRow
from ....module_utils._gpufabric.output.plan import PlanDescription, describe_plan
from ..work.batches import Batch, batches
from ..work.step import Step


class StepDescription(TypedDict):
    work: list[Batch]
    errors: list[str]
    notes: list[str]


class Kernels(TypedDict):
    target: str | None  # the one that modules are built for
    next_boot: str | None


class HostPlan(PlanDescription):
    kernel: Kernels
    addresses: list[AddressRow]
    steps: dict[str, StepDescription]


def describe_host_plan(facts: Facts, fabric: FabricPlan, steps: dict[str, Step]) -> HostPlan:
    described: dict[str, StepDescription] = {
        name: {"work": batches(step.items, facts), "errors": step.errors, "notes": step.all_notes}
        for name, step in steps.items()
    }
    following = facts.get("next_kernel")
    kernels: Kernels = {"target": facts["kernel"]["target"], "next_boot": following["release"] if following else None}
    return {
        **describe_plan(fabric),
        "kernel": kernels,
        "addresses": steps["fabric_network"].addresses,
        "steps": described,
    }
