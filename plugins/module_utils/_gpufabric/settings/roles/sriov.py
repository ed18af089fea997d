"""The variables of the sriov role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import rails
from ..declaration import variable
from ..values import boolean, choice, integer


@dataclass(frozen=True)
class SriovVariables:
    sriov_vfs: int = variable(
        0,
        integer(0, 127),
        "How many virtual functions (VFs) each rail has. With 0, the VFs that this role made are removed, and any"
        " others are left alone.",
        in_snapshot=True,
    )
    sriov_trust: bool = variable(
        False, boolean, "Whether a RoCE VF is trusted, so that its user may change its MAC address or see all traffic."
    )
    sriov_mtu: int | None = variable(None, rails.mtu, "The MTU of each VF. Unset, that of its rail.")
    sriov_rdma_namespace: str = variable(
        "exclusive",
        choice("exclusive", "shared"),
        "With VFs, whether an RDMA device belongs to one network namespace, as the RDMA CNI needs, or is seen in all.",
        in_snapshot=True,
    )
