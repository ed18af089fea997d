"""Cables between hosts and leaves, from a fleet's reports or from `ibnetdiscover`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_MANAGED_SWITCH = re.compile(r"MF[0-9]+;([^:]+):.*")


class Cable(NamedTuple):
    host: str
    device: str
    rail: str  # the same on every host of a kind
    switch: str  # its GUID or chassis id
    switch_name: str
    port: str
    declared: str | None = None  # the switch that the operator says it belongs on


class Move(NamedTuple):
    cable: Cable
    to: str  # a switch's id, or a declared name that no cable leads to
    swap: Cable | None = None  # the cable that has its place


def short_name(description: str) -> str:
    """Return a switch's name from its description.

    NVIDIA's managed switches call themselves MF0;NAME:MODEL/U1.
    """
    managed = _MANAGED_SWITCH.fullmatch(description)
    return managed[1] if managed else description


def switch_labels(switches: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return what to call each switch, from its id and description. Unmanaged switches all have one description."""
    bearers = defaultdict(list)
    for switch, description in dict(switches).items():
        bearers[short_name(description)].append(switch)
    return {
        switch: name if name and len(alike) == 1 else f"{name} {switch}".strip()
        for name, alike in bearers.items()
        for switch in alike
    }


def labels_of(cables: Iterable[Cable]) -> dict[str, str]:
    return switch_labels((cable.switch, cable.switch_name) for cable in cables)
