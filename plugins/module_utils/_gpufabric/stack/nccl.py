"""nccl.conf and the record of the host's rails."""

from __future__ import annotations

from .. import paths
from ..fabric.plan import Plan, make_plan
from ..findings import LINK_FAULTS, explain
from . import state
from .step import Step


def plan(step: Step) -> None:
    host, settings = step.host, step.host.settings
    if settings.rdma_image and settings.rdma_nic_model == "auto":
        step.notes.append(f"An image gets its {settings.nccl_conf_path} when it boots.")
        return
    fabric = make_plan(host.facts, settings)
    if fabric.conf is None:
        (step.notes if _can_wait(step, fabric) else step.errors).append(explain(fabric.blockers))
        return
    step.write(settings.nccl_conf_path, fabric.conf, backup=bool(fabric.existing and not fabric.existing.is_ours))
    record = fabric.record.updated(fabric.rails) if fabric.rails else None
    if record:
        step.write(paths.RAIL_RECORD, record)


def _can_wait(step: Step, fabric: Plan) -> bool:
    """Whether the file may stay unwritten for now. Verification still reports the causes."""
    causes = {blocker.id for blocker in fabric.blockers}
    stack_to_come = step.host.ahead or "ofed" in state.reboot_causes(step.host.facts)
    if stack_to_come and causes <= {"no_rdma_device", *LINK_FAULTS}:
        return True
    return step.host.settings.rdma_bringup and causes <= LINK_FAULTS
