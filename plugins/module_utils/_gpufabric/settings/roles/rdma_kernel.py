"""The variables of the rdma_kernel role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean_or_auto, matching

_release_or_latest = matching(r"latest|[0-9][\w.+~-]*", "latest, or a kernel release as `uname -r` prints it")


@dataclass(frozen=True)
class RdmaKernelVariables:
    rdma_kernel_hold: bool | str = variable(
        "auto",
        boolean_or_auto,
        "Whether to keep routine updates from bringing a new kernel. `auto` holds it where this collection installed"
        " DOCA-OFED or AMD's driver, as a kernel for which they do not compile leaves dpkg stuck.",
    )
    rdma_kernel_upgrade: str | None = variable(
        None,
        _release_or_latest,
        "A newer kernel to install, build for and reboot into, as `uname -r` would print it. `latest` is the newest on"
        " offer for which the host's DOCA is expected to compile. A hold does not stop it.",
    )
