"""Traffic on every rail for a long time, in short rounds with changing partners."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TypedDict

from ....module_utils._gpufabric.common import counted, listed
from ....module_utils._gpufabric.findings import Finding, finding
from ....module_utils._gpufabric.settings.variables import Settings
from . import bandwidth
from .ends import End, ends, others
from .model import Hosts, Test

_ROUND_SECONDS = 60  # so that the traffic ends soon after a run is interrupted
_SHORTEST_SECONDS = 2


class Failure(Test):
    count: int


class Tally(TypedDict):
    seconds: dict[str, dict[str, int]]  # by host and rail
    failures: list[Failure]  # the last of each pair of rails


def rounds_left(seconds: int) -> int:
    return math.ceil(seconds / _ROUND_SECONDS)


def settings_for(seconds_left: int, settings: Settings) -> Settings:
    return replace(settings, benchmark_seconds=max(min(seconds_left, _ROUND_SECONDS), _SHORTEST_SECONDS))


def next_tests(hosts: Hosts, number: int) -> list[Test]:
    """Return the soak's next round.

    Each round starts one host further on, so that a host sends to the next and then receives from the one before.
    """
    names = list(hosts)
    start = number % len(names) if names else 0
    return bandwidth.next_tests({name: hosts[name] for name in names[start:] + names[:start]}, [])


def add(tally: Tally, done: list[Test], seconds: int) -> None:
    failures = {ends(failure): failure for failure in tally["failures"]}
    for test in done:
        for end in ends(test) if test["gbps"] else ():
            rails = tally["seconds"].setdefault(end.host, {})
            rails[end.rail] = rails.get(end.rail, 0) + seconds
        if not test["passed"]:
            before = failures.get(ends(test))
            failures[ends(test)] = {**test, "count": 1 + (before["count"] if before else 0)}
    tally["failures"] = list(failures.values())


def findings(tally: Tally, known: Collection[End]) -> Iterator[tuple[str, Finding]]:
    """Report the rails that failed during the soak.

    Of a failed pair, the end that has failed more often is named. `known` are the rails that were slow before.
    """
    failures = [failure for failure in tally["failures"] if not any(end in known for end in ends(failure))]
    counts: Counter[End] = Counter()
    for failure in failures:
        counts.update(dict.fromkeys(ends(failure), failure["count"]))
    blamed: dict[End, list[Test]] = {}
    for failure in failures:
        for end in ends(failure):
            if counts[end] == max(counts[each] for each in ends(failure)):
                blamed.setdefault(end, []).append(failure)
    for end, failed in blamed.items():
        partners, last = others(end, failed), failed[-1]
        doubt = "; either end may be at fault" if all(partner in blamed for partner in partners) else ""
        what = last["error"] if last["gbps"] is None else f"{last['gbps']:g} Gb/s, under {last['least']:.4g}"
        message = f"It failed {counted(counts[end], 'round')} of the soak, with {listed(partners)} ({what}){doubt}."
        yield end.host, finding("soak_failed", end.rail, message, "Check its cable, and the temperature of its card.")
