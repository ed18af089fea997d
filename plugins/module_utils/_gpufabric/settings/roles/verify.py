"""The variables of the verify role."""

from __future__ import annotations

from dataclasses import dataclass

from ...findings import SEVERITY
from ..declaration import variable
from ..values import choice, integer, list_of


@dataclass(frozen=True)
class VerifyVariables:
    verify_ignore: tuple[str, ...] = variable(
        [],
        list_of(choice(*SEVERITY), "a list of finding ids"),
        "Finding ids to waive. They stay in the report as information.",
        in_snapshot=True,
    )
    verify_wait: int = variable(0, integer(0), "Seconds to wait for links to train.")
