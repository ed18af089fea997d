"""Which hosts enter the rolling update, in what order and in what batches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

from ....module_utils._gpufabric.common import InputError, counted, listed
from .progress import Memory, Run

# What a run would do to a host, the most first.
DISRUPTIVE, FILES, NOTHING = "disruptive", "files", "nothing"
_MOST_NAMES = 3


class Survey(NamedTuple):
    changes: str
    notes: list[str]


class Roll(TypedDict):
    hosts: list[str]
    first_batch: int
    later_batches: list[int]


def survey(run: Run, steps: Iterable[str]) -> Survey:
    """Return what the steps would do to the host, as their gates would decide it."""
    run = replace(run, memory=Memory(rehearsed=True))
    changes, notes = NOTHING, []
    for name in steps:
        try:
            now = run.start(name)
            has_sequel = bool(now.next_step) and run.start(now.next_step).pending
        except InputError:
            changes = FILES  # the role will say so, unless an earlier one removes the cause
            continue
        if now.disruptive or now.drain or now.reboot or now.memory.deferred:
            return Survey(DISRUPTIVE, [])
        if now.pending or now.initramfs or has_sequel:
            changes = FILES
        notes += now.notes
    return Survey(changes, notes if changes == NOTHING else [])


def order(changes: Mapping[str, str], serial: Sequence[str]) -> Roll:
    """Order the hosts of the rolling update.

    A host that only gets a file would prove nothing about a new driver, so the others come first.
    """
    hosts = [host for kind in (DISRUPTIVE, FILES) for host in changes if changes[host] == kind]
    sizes = [max(1, len(changes) * int(size[:-1]) // 100) if size.endswith("%") else int(size) for size in serial] or [
        1
    ]
    return {"hosts": hosts, "first_batch": sizes[0], "later_batches": sizes[1:] or sizes}


def announcement(changes: Mapping[str, str], roll: Roll, failed: int) -> str:
    """Say what will happen to how many hosts. `changes` has those that failed already as needing nothing."""
    counts = Counter(changes.values())
    kinds = {
        "with changes that can need a drain or a reboot": counts[DISRUPTIVE],
        "with changes that harm no job": counts[FILES],
        "with nothing to change": counts[NOTHING] - failed,
        "that failed already": failed,
    }
    tally = listed(f"{count} {kind}" for kind, count in kinds.items() if count)
    first = listed(roll["hosts"][: min(roll["first_batch"], _MOST_NAMES)])
    return f"{counted(len(changes), 'host')}: {tally}.\nThe rolling update starts with {first}."


def progress(total: int, tried: int, failed: int, batch: int) -> str:
    failures = f", of which {failed} failed" if failed else ""
    return f"Rolling update: {tried} of {counted(total, 'host')} done{failures}. Starting on the next {batch}."
