"""The variables of the rdma_remove role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean


@dataclass(frozen=True)
class RdmaRemoveVariables:
    rdma_remove_confirm: bool = variable(
        False, boolean, "Nothing is removed unless this is true. Pass it with `-e`; `--check` does not need it."
    )
