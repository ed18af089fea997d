"""Hosts of one shape held against each other, in one pass. Names of devices play no part."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Callable, NamedTuple

from ..common import Data, counted, version_of
from ..findings import Finding, finding


class Measure(NamedTuple):
    finding: str
    what: str
    read: Callable[[Data], Any]
    remedy: str
    only_below: bool = False


def _active(key: str) -> Callable[[Data], Any]:
    return lambda summary: min(
        (rail[key] for rail in summary["rails"] if rail["state"] == "ACTIVE" and rail[key]), default=None
    )


def _oldest_firmware(summary: Data) -> str | None:
    return min((rail["firmware"] for rail in summary["rails"] if rail["firmware"]), key=version_of, default=None)


MEASURES = [
    Measure(
        "rail_missing", "rail count", lambda summary: len(summary["rails"]), "Look for the lost NIC with `lspci`.", True
    ),
    Measure(
        "hca_ambiguous",
        "rail count",
        lambda summary: len(summary["rails"]),
        "If one is no rail, name it in rdma_exclude.",
    ),
    Measure("rate_low", "lowest rate in Gb/s", _active("rate"), "Check this host's cables and switch ports.", True),
    Measure("mtu_mismatch", "RoCE MTU", _active("mtu"), "Give the rails of every host the same MTU."),
    Measure("firmware_mismatch", "oldest NIC firmware", _oldest_firmware, "Bring the NICs to one firmware."),
    Measure("driver_mismatch", "driver", lambda summary: summary["driver"], "Set nvidia_driver_version, and run site."),
]


def compare(summaries: dict[str, Data]) -> dict[str, list[Finding]]:
    """The findings of each odd host."""
    shapes: dict[object, dict[str, Data]] = defaultdict(dict)
    for host, summary in summaries.items():
        if summary["rails"]:
            shapes[tuple(sorted(summary["gpus"])), summary["rails"][0]["kind"]][host] = summary
    odd: dict[str, list[Finding]] = defaultdict(list)
    for peers in shapes.values():
        for host, found in _odd_hosts(peers):
            odd[host].append(found)
    return dict(odd)


def _odd_hosts(peers: dict[str, Data]) -> Iterator[tuple[str, Finding]]:
    reported = set()
    for measure in MEASURES:
        values = {host: value for host, summary in peers.items() if (value := measure.read(summary)) is not None}
        if not values:
            continue
        usual, count = _usual(values.values())
        for host, value in values.items():
            if (value < usual if measure.only_below else value != usual) and (host, measure.what) not in reported:
                reported.add((host, measure.what))
                message = (
                    f"Its {measure.what} is {_shown(value)}, against {_shown(usual)} on {counted(count, 'like host')}."
                )
                yield host, finding(measure.finding, host, message, measure.remedy)


def _usual(values: Iterable[Any]) -> tuple[Any, int]:
    """The commonest value. In a tie, faults are likelier to have lowered one than raised it."""
    return max(Counter(values).items(), key=lambda entry: (entry[1], version_of(str(entry[0]))))


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
