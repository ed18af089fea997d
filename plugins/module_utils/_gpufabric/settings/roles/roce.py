"""The variables of the roce role."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...common import InputError
from .. import values
from ..declaration import variable
from ..values import boolean, integer, list_of


@values.reader("a mapping of names to single words or numbers")
def _firmware(value: object) -> dict[str, str]:
    settings = {name.upper(): str(item).strip() for name, item in values.mapping(value).items()}
    if not all(re.fullmatch(r"[A-Z]\w*=\w+", f"{name}={item}", re.ASCII) for name, item in settings.items()):
        raise InputError("must map names to single words or numbers, such as LINK_TYPE_P1 to ETH")
    return settings


@dataclass(frozen=True)
class RoceVariables:
    roce_qos: bool = variable(
        False,
        boolean,
        "Whether to set DSCP trust, PFC, ECN and ToS now and at each boot, and NCCL_IB_TC to match.",
        in_snapshot=True,
    )
    roce_dscp: int = variable(
        26,
        integer(0, 63),
        "The DSCP of RoCE traffic. ToS and NCCL_IB_TC are four times this, plus 2 for ECN.",
        in_snapshot=True,
    )
    roce_priority: int = variable(3, integer(0, 7), "The priority that `roce_dscp` maps to.", in_snapshot=True)
    roce_pfc: bool = variable(
        True, boolean, "Whether `roce_priority` is lossless, with priority flow control (PFC).", in_snapshot=True
    )
    roce_ecn: bool = variable(
        True, boolean, "Whether to turn ECN on for `roce_priority`. False leaves ECN as it is.", in_snapshot=True
    )
    roce_cnp_dscp: int = variable(48, integer(0, 63), "The DSCP of congestion notifications.", in_snapshot=True)
    roce_firmware: dict[str, str] = variable(
        {},
        _firmware,
        "Settings for mlxconfig or mstconfig, such as `LINK_TYPE_P1` or `NUM_OF_VFS`. They take effect at the next"
        " boot, which is left to you.",
    )
    roce_firmware_cards: tuple[str, ...] = variable(
        [], list_of(values.pci_address), "The PCI addresses of the cards to set, in place of the rails'."
    )
