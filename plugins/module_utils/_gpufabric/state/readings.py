"""Error counters, and how much they have grown since a stored reading."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass
from typing import Optional, TypedDict

from .. import paths
from ..counters import WINDOW_SECONDS
from ..documents import to_document
from ..facts import Facts
from ..lookups import text_of
from ..records import unless_damaged

Counts = dict[str, dict[str, int]]  # by port or PCI address, then by counter


class _StoredReading(TypedDict):
    uptime: float
    counts: Counts


class _Stored(TypedDict):
    boot: Optional[str]
    readings: list[_StoredReading]


@dataclass(frozen=True)
class Reading:
    uptime: float
    counts: Counts

    def growth(self, subject: str, counter: str, count: int) -> int:
        earlier = self.counts.get(subject, {}).get(counter, 0)
        return count - earlier if count >= earlier else count  # someone has reset it


AT_BOOT = Reading(0, {})


def current_counts(facts: Facts) -> Counts:
    counts = {address: function["aer"] for address, function in facts["pci"].items() if "aer" in function}
    for device in facts["devices"]:
        for port in device["ports"]:
            counts[f"{device['name']}:{port['number']}"] = port.get("counters", port["errors"])
    return counts


def stored_readings(facts: Facts) -> list[Reading]:
    """Return this boot's readings, the oldest first. A damaged file counts as none, which makes the limits stricter."""
    stored = unless_damaged(text_of(facts, paths.COUNTER_RECORD), _Stored)
    # A masked snapshot has no boot id.
    if stored is None or (facts["boot"]["id"] is not None and stored["boot"] != _boot(facts)):
        return []
    return [Reading(row["uptime"], row["counts"]) for row in stored["readings"]]


def updated_readings(facts: Facts, start_anew: bool = False) -> str | None:
    """Return the text to store, or None if the stored one is still right.

    Two are kept, half a window apart, so that the older is always between a half and a whole window old.
    """
    counts = {subject: {name: n for name, n in own.items() if n} for subject, own in current_counts(facts).items()}
    now = Reading(facts.get("uptime") or 0, {subject: own for subject, own in counts.items() if own})
    readings = [] if start_anew else stored_readings(facts)
    if readings and now.uptime - readings[-1].uptime < WINDOW_SECONDS / 2:
        return None
    return to_document({"boot": _boot(facts), "readings": [asdict(reading) for reading in (*readings[-1:], now)]})


def _boot(facts: Facts) -> str:
    return hashlib.sha256(str(facts["boot"]["id"]).encode()).hexdigest()[:12]
