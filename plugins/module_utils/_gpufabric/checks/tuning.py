"""NUMA balancing, the neighbour table and the CPU governor: what the variables ask for, and what the kernel has."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..hardware import ETHERNET
from ..probe.tuning import NEIGHBOUR_LIMITS, NUMA_BALANCING

_DEFAULT_SOFT_LIMIT = 512  # gc_thresh2, above which the kernel drops entries that are five seconds old
_REMEDY = f"Run {SITE}. If it comes back after a boot, look for tuned or a later file in /etc/sysctl.d."


def neighbours_needed(facts: Facts, plan: FabricPlan) -> int:
    """Return the most entries that the rails can need: one table serves them all. InfiniBand's RDMA needs none."""
    settings = plan.settings
    gets_addresses = settings.fabric_network_scheme or settings.fabric_network_rails
    rails = [port for port in plan.rails if port.link_layer == ETHERNET or port.networks or gets_addresses]
    needed = (len(rails) if plan.rails or not gets_addresses else len(facts["gpus"])) * (
        settings.host_tuning_peers or 0
    )
    return needed if needed > _DEFAULT_SOFT_LIMIT else 0


def neighbour_limits(needed: int) -> dict[str, int]:
    """Return the limits of the neighbour table.

    They are powers of two, so they stay the same while a fleet grows a little.
    """
    least = 1 << (needed - 1).bit_length()
    return {name: least << int(name[-1]) - 1 for name in NEIGHBOUR_LIMITS}


def check_tuning(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    if "tuning" not in facts or facts["os"]["contained"]:
        return
    settings, live, governors = plan.settings, facts["tuning"]["sysctls"], facts["tuning"]["governors"]
    if not settings.host_tuning_numa_balancing and live.get(NUMA_BALANCING):
        yield finding(
            "tuning_drift",
            NUMA_BALANCING,
            "Automatic NUMA balancing is on, and host_tuning_numa_balancing is false.",
            _REMEDY,
        )
    needed = neighbours_needed(facts, plan)
    if small := [name for name in NEIGHBOUR_LIMITS if name.endswith("2") and live.get(name, needed) < needed]:
        message = f"The neighbour table keeps {live[small[0]]} entries, and the rails can need {needed}."
        yield finding("tuning_drift", listed(small), message, _REMEDY)
    wanted = settings.host_tuning_cpu_governor
    if wanted and set(governors) - {wanted}:
        message = f"The CPUs use {listed(governors)}, and host_tuning_cpu_governor is {wanted}."
        yield finding("tuning_drift", "cpufreq", message, _REMEDY)
