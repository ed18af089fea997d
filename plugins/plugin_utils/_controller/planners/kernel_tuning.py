"""The part of host_tuning that sets NUMA balancing, the neighbour table's size and the CPU governor."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.checks.tuning import neighbour_limits, neighbours_needed
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.probe.tuning import NUMA_BALANCING
from ..work.items import Command
from ..work.step import Step

_GOVERNOR_SERVICE = "gpufabric-governor"


def plan_sysctls(step: Step) -> None:
    host, facts = step.host, step.host.facts
    live = facts["tuning"]["sysctls"] if "tuning" in facts else {}
    wanted = {} if host.settings.host_tuning_numa_balancing else {NUMA_BALANCING: 0}
    if needed := neighbours_needed(facts, make_plan(facts, host.settings)):
        # A limit that the operator has raised further is not lowered.
        limits = {name: max(least, live.get(name, 0)) for name, least in neighbour_limits(needed).items()}
        is_enough = limits.keys() & live and all(live[name] == limits[name] for name in limits.keys() & live)
        if managed_files.SYSCTLS.path in facts["files"] or not is_enough:
            wanted.update(limits)
    step.want(managed_files.SYSCTLS, {"sysctls": wanted}, present=bool(wanted))
    if host.runs_target_kernel and any(live.get(name, value) != value for name, value in wanted.items()):
        argv = ["sysctl", "--ignore", f"--load={managed_files.SYSCTLS.path}"]
        step.add(Command("load_sysctls", "have the kernel take the settings", argv))


def plan_governor(step: Step) -> None:
    host, wanted = step.host, step.host.settings.host_tuning_cpu_governor
    if not wanted:
        step.service(_GOVERNOR_SERVICE, enabled=False)
        step.delete(managed_files.GOVERNOR_UNIT.path)
        return
    tuning = host.facts.get("tuning")
    governors, available = (tuning["governors"], tuning["available_governors"]) if tuning else ([], [])
    if available and wanted not in available:
        raise InputError(
            f"These CPUs have no governor {wanted}. Set host_tuning_cpu_governor to one of {listed(available)}."
        )
    if not governors and not host.settings.rdma_image:
        step.notes.append("The kernel does not control these CPUs' frequency, as in a VM, so no governor is set now.")
    step.want(managed_files.GOVERNOR_UNIT, {"governor": wanted})
    step.service(
        _GOVERNOR_SERVICE, state="restarted" if host.runs_target_kernel and set(governors) - {wanted} else None
    )
