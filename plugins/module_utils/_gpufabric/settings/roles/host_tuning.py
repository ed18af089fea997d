"""The variables of the host_tuning role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean


@dataclass(frozen=True)
class HostTuningVariables:
    host_tuning_memlock: bool = variable(
        True, boolean, "Whether to lift the locked-memory limit, for PAM and for systemd."
    )
    host_tuning_acs: bool = variable(
        False,
        boolean,
        "Whether to turn ACS redirect off between each GPU and its NIC, at each boot. Refused in VMs and with Data"
        " Direct.",
    )
    host_tuning_iommu_passthrough: bool = variable(
        False, boolean, "Whether to put IOMMU passthrough on the kernel's command line. It needs a reboot."
    )
