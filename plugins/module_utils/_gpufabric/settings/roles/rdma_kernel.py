"""The variables of the rdma_kernel role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean
from .rdma import kernel_release


@dataclass(frozen=True)
class RdmaKernelVariables:
    rdma_kernel_hold: bool = variable(False, boolean, "Whether to keep routine updates from bringing a new kernel.")
    rdma_kernel_upgrade: str | None = variable(
        None,
        kernel_release,
        "A newer kernel to install, build for and reboot into, as `uname -r` would print it. A hold does not stop it.",
    )
