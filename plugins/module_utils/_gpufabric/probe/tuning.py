"""The live values of the kernel settings that host_tuning can change."""

from __future__ import annotations

from ..facts import Tuning
from .tree import Tree

NUMA_BALANCING = "kernel.numa_balancing"
NEIGHBOUR_LIMITS = [
    f"net.{family}.neigh.default.gc_thresh{level}" for family in ("ipv4", "ipv6") for level in (1, 2, 3)
]
_POLICIES = "/sys/devices/system/cpu/cpufreq"


def read_tuning(tree: Tree) -> Tuning:
    values = {name: tree.number(f"/proc/sys/{name.replace('.', '/')}") for name in (NUMA_BALANCING, *NEIGHBOUR_LIMITS)}
    governors = {tree.value(f"{_POLICIES}/{policy}/scaling_governor") for policy in tree.names(_POLICIES)}
    return {
        "sysctls": {name: value for name, value in values.items() if value is not None},
        "governors": sorted(filter(None, governors)),
        "available_governors": (tree.value(f"{_POLICIES}/policy0/scaling_available_governors") or "").split(),
    }
