"""The two ends of a test, and which of them a failure points at."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..common import Data
from ..fabric.ports import ETHERNET


class End(NamedTuple):
    host: str
    rail: str

    def __str__(self) -> str:
        return f"{self.rail} of {self.host}"


def ends(test: Data) -> tuple[End, End]:
    return End(*test["from"]), End(*test["to"])


def rails_by_end(hosts: Data) -> dict[End, Data]:
    return {End(name, rail["name"]): rail for name, host in hosts.items() for rail in host["rails"]}


def address(rail: Data) -> str:
    return str(rail["cidr"]).partition("/")[0]


def is_usable(rail: Data) -> bool:
    return bool(rail["up"] and (rail["cidr"] or rail["link_layer"] != ETHERNET))


def peers(rail: Data, own: list[Data], others: list[Data]) -> list[Data]:
    """The other host's rails that this one should reach: its plane, or else its subnet, or else its position."""
    if rail["plane"] is not None:
        return [other for other in others if other["plane"] == rail["plane"]]
    shared = [other for other in others if rail["cidr"] and other["cidr"] and _subnet(other) == _subnet(rail)]
    return shared or others[own.index(rail) :][:1]


def counterpart(rail: Data, own: list[Data], others: list[Data]) -> Data | None:
    """The one peer that no sibling of this rail has."""
    candidates = peers(rail, own, others)
    siblings = [sibling for sibling in own if peers(sibling, own, others) == candidates]
    return next(iter(candidates[siblings.index(rail) :]), None)


def suspects(tests: Iterable[Data], known: Collection[End] = ()) -> dict[End, list[Data]]:
    """Each end that a failed test points at, with those tests. An end that passed with another partner is cleared."""
    tests = list(tests)
    cleared = {end for test in tests if test["passed"] for end in ends(test)}
    failed = [test for test in tests if not test["passed"]]
    certain = {end for test in failed for end, other in (ends(test), ends(test)[::-1]) if other in cleared} - cleared
    blamed: dict[End, list[Data]] = {}
    for test in failed:
        pair = set(ends(test))
        for end in sorted(pair & set(known) or pair & certain or pair - cleared or pair):
            blamed.setdefault(end, []).append(test)
    return blamed


def others(end: End, tests: list[Data]) -> list[End]:
    return list(dict.fromkeys(other for test in tests for other in ends(test) if other != end))


def _subnet(rail: Data) -> object:
    return ipaddress.ip_interface(rail["cidr"]).network
