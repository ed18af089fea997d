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
        "`ofed`; `peermem`, with nccl.conf and verification; or `all`, for a host that has its driver.",
    )
