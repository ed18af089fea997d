"""The checks that could not run on a host. They are listed beside its verdict."""

from __future__ import annotations

from collections.abc import Iterator

from ..fabric import amd
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..probe.held_kernel import hold_manager
from ..selftest.model import SelftestOutcome
from ..selftest.targets import untested
from ..state import devices
from . import acs, cabling, floors, optics, selftest


def unchecked_of(facts: Facts, plan: FabricPlan, running: bool, tested: SelftestOutcome | None) -> Iterator[str]:
    """Yield the checks that could not run.

    `running` says whether the hardware and the loaded modules belong to the system that is being judged.
    """
    if not running:
        yield "GPUs and loaded modules"
        yield from cabling.unchecked(facts, plan)
        return
    is_from_0_1_1, needs = "uptime" not in facts, facts.get("job_needs", {})
    has_nvidia_gpus, was_tested = bool(devices.nvidia_gpus(facts)), bool(tested and tested["results"])
    bridges = acs.switch_bridges(facts, plan) if acs.can_be_changed(facts) else []
    lacking = {
        "GPU health": any("ras" not in facts["pci"][gpu] for gpu in amd.gpus(facts))
        or (has_nvidia_gpus and not ("gpu_query" in facts and facts["gpu_query"]["is_installed"])),
        "RCCL's path to GPU memory": devices.has_amd_gpus(facts)
        and not ("amdkfd" in needs.get("memory_peers", ()) or "has_peer_memory_symbol" in needs),
        "Xids": has_nvidia_gpus and ("xids" not in facts or "xids" in facts.get("read_failures", {})),
        "dead GPUs": is_from_0_1_1,
        "PCIe errors": is_from_0_1_1,
        "PCIe bridges' links": is_from_0_1_1,
        "link flaps and packet loss": is_from_0_1_1,
        "partitions": is_from_0_1_1,
        "ARP settings": is_from_0_1_1,
        "the scheduler's unit": is_from_0_1_1,
        "kernel updates": hold_manager(facts) is not None and "kernel_on_offer" not in facts,
        "container runtimes": "container_runtimes" not in facts,
        "ACS": any(facts["pci"][bridge].get("acs_redirect") is None for bridge in bridges),
        "memory, clocks and temperatures": "job_needs" not in facts,
        "libraries": bool(plan.rails) and "libraries" not in needs,
        "a login shell": not facts.get("asked_login_shell"),
        "the self-test": not was_tested and selftest.is_due(facts, plan),
        "writes to GPU memory": not was_tested and selftest.missed_gpu_memory(facts, plan),
    }
    yield from (check for check, is_lacking in lacking.items() if is_lacking)
    if plan.rails and not lacking["the self-test"]:
        yield from untested(facts, plan)
    yield from cabling.unchecked(facts, plan)
    yield from optics.unchecked(facts, plan)
    yield from floors.unchecked(facts, plan)
