"""The variables of the host_tuning role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean, boolean_or_auto, choice, integer


@dataclass(frozen=True)
class HostTuningVariables:
    host_tuning_memlock: bool = variable(
        True, boolean, "Whether to lift the locked-memory limit, for PAM and for systemd."
    )
    host_tuning_acs: bool | str = variable(
        "auto",
        boolean_or_auto,
        "Whether to turn ACS redirect off between each GPU and its NIC, at each boot. `auto` does so where that costs"
        " no isolation. `true` is refused in VMs and with Data Direct.",
    )
    host_tuning_iommu_passthrough: bool = variable(
        False, boolean, "Whether to put IOMMU passthrough on the kernel's command line. It needs a reboot."
    )
    host_tuning_numa_balancing: bool = variable(
        True, boolean, "False turns the kernel's automatic NUMA balancing off. True leaves it as the host has it."
    )
    host_tuning_cpu_governor: str | None = variable(
        None,
        choice("performance", "schedutil", "ondemand", "powersave"),
        "The frequency governor of every CPU, now and at each boot. Unset, it is left alone.",
    )
    host_tuning_peers: int | None = variable(
        None,
        integer(0),
        "How many hosts the rails reach, which the kernel's neighbour table must have room for. Unset, the size of the"
        " group gpu_nodes. With 0 the table is left alone.",
    )
