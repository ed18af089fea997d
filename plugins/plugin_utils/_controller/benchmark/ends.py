"""The two ends of a test, and which of them a failure points at."""

from __future__ import annotations

import functools
import ipaddress
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ....module_utils._gpufabric.hardware import ETHERNET
from .model import Hosts, Rail, Test


class End(NamedTuple):
    host: str
    rail: str

    def __str__(self) -> str:
        return f"{self.rail} of {self.host}"


def ends(test: Test) -> tuple[End, End]:
    return End(*test["from"]), End(*test["to"])


def both_ways(test: Test) -> list[tuple[End, End]]:
    one, other = ends(test)
    return [(one, other), (other, one)]


def rails_by_end(hosts: Hosts) -> dict[End, Rail]:
    return {End(name, rail["name"]): rail for name, host in hosts.items() for rail in host["rails"]}


def address(rail: Rail) -> str:
    return str(rail["cidr"]).partition("/")[0]


def is_usable(rail: Rail) -> bool:
    return bool(rail["up"] and (rail["cidr"] or rail["link_layer"] != ETHERNET))


def peers(rail: Rail, own: list[Rail], others: list[Rail]) -> list[Rail]:
    """Return the other host's rails that this one should reach: its plane, or else its subnet, or else its position."""
    if rail["plane"] is not None:
        return [other for other in others if other["plane"] == rail["plane"]]
    shared = [
        other for other in others if rail["cidr"] and other["cidr"] and _subnet(other["cidr"]) == _subnet(rail["cidr"])
    ]
    position = own.index(rail)
    return shared or others[position : position + 1]


def counterpart(rail: Rail, own: list[Rail], others: list[Rail]) -> Rail | None:
    """Return the one peer that no sibling of this rail has."""
    candidates = peers(rail, own, others)
    siblings = [sibling for sibling in own if peers(sibling, own, others) == candidates]
    position = siblings.index(rail)
    return candidates[position] if position < len(candidates) else None


def suspects(tests: Iterable[Test], known: Collection[End] = ()) -> dict[End, list[Test]]:
    """Return each end that a failed test points at, with those tests.

    An end that passed with another partner is cleared.
    """
    tests, known = list(tests), set(known)
    cleared = {end for test in tests if test["passed"] for end in ends(test)}
    failed = [test for test in tests if not test["passed"]]
    certain = {end for test in failed for end, other in both_ways(test) if other in cleared} - cleared
    blamed: dict[End, list[Test]] = {}
    for test in failed:
        pair = set(ends(test))
        by_falling_certainty = [pair & known, pair & certain, pair - cleared, pair]
        for end in sorted(next(filter(None, by_falling_certainty))):
            blamed.setdefault(end, []).append(test)
    return blamed


def others(end: End, tests: list[Test]) -> list[End]:
    return list(dict.fromkeys(other for test in tests for other in ends(test) if other != end))


@functools.cache
def _subnet(cidr: str) -> str:
    return str(ipaddress.ip_interface(cidr).network)
