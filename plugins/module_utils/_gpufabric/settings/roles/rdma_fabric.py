"""The variables of the rdma_fabric role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import choice


@dataclass(frozen=True)
class RdmaFabricVariables:
    rdma_stage: str = variable(
        "all",
        choice("ofed", "peermem", "all"),
        "Which stage of the role to run. `ofed` runs before your driver role. `peermem` runs after it, and also"
        " writes nccl.conf and verifies. `all` runs both, on a host that has its driver.",
    )
