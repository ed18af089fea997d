"""plan.json: the choice of ports, and the work that `site` would do."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.fabric.plan import Plan
from ....module_utils._gpufabric.output.plan import PlanDescription, describe_plan
from ..work.batches import Batch, batches
from ..work.step import Step


class StepDescription(TypedDict):
    work: list[Batch]
    errors: list[str]
    notes: list[str]


class HostPlan(PlanDescription):
    steps: dict[str, StepDescription]


def describe_host_plan(fabric: Plan, steps: dict[str, Step]) -> HostPlan:
    described: dict[str, StepDescription] = {
        name: {"work": batches(step.items, step.host.facts), "errors": step.errors, "notes": step.notes}
        for name, step in steps.items()
    }
    return {**describe_plan(fabric), "steps": described}
