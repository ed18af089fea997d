"""What an action leaves in `_rdma_run`, for a role's tasks and for the next action."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.facts import Facts
from ..work.for_tasks import Work
from .progress import Decision
from .result import RoleResult

_ALL_AT_ONCE = -1


class RunState(Work):
    step: str
    pending: bool  # whether the role has anything to do
    needs_idle_host: bool
    drain: bool
    # Ansible runs an included file side by side only for hosts whose loop items are equal, so tasks loop over this.
    turn: int
    next_step: str  # one of another role that has to follow this one
    concerns_amd: bool  # whether a playbook has to include the role amd_driver
    uninstalls: bool
    initramfs: list[str] | None  # the command that rebuilds it
    request_initramfs: bool
    reboot: str  # why the host should reboot now
    deferred: str  # the jobs that keep the step from changing the host
    changes: str  # what the whole playbook would do to the host; only a survey knows
    changed_in_run: bool
    result: RoleResult
    scheduler: Data
    settings: Data
    has_secrets: bool
    # Only the next action reads these.
    memory: Data
    facts: Facts
    answers: object


def turn_of(host: str, batch: Sequence[str], forks: int, now: Decision, *, goes_alone: bool) -> int:
    """Return the host's turn. Hosts in service go `forks` at a time, so that each check for jobs is still current."""
    position = [*batch, host].index(host)  # a failed host has left the batch, yet --force-handlers runs it
    if goes_alone:
        return position
    can_meet_jobs = (now.disruptive or now.reboot) and not (now.drain or now.memory.drained)
    return position // forks if can_meet_jobs else _ALL_AT_ONCE
