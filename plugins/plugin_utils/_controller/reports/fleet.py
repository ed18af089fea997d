"""Hosts of one shape held against each other, in one pass. Names of devices play no part."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Callable, NamedTuple

from ....module_utils._gpufabric.checks.summary import Summary
from ....module_utils._gpufabric.common import counted, version_of
from ....module_utils._gpufabric.findings import Finding, finding


class Measure(NamedTuple):
    finding: str
    what: str
    read: Callable[[Summary], Any]
    remedy: str
    only_below: bool = False


def _rail_count(summary: Summary) -> int:
    return len(summary["rails"])


def _lowest_rate(summary: Summary) -> float | None:
    return min((rail["rate"] for rail in summary["rails"] if rail["state"] == "ACTIVE" and rail["rate"]), default=None)


def _lowest_mtu(summary: Summary) -> int | None:
    return min((rail["mtu"] for rail in summary["rails"] if rail["state"] == "ACTIVE" and rail["mtu"]), default=None)


def _oldest_firmware(summary: Summary) -> str | None:
    return min((rail["firmware"] for rail in summary["rails"] if rail["firmware"]), key=version_of, default=None)


MEASURES = [
    Measure("rail_missing", "rail count", _rail_count, "Look for the lost NIC with `lspci`.", only_below=True),
    Measure("hca_ambiguous", "rail count", _rail_count, "If one is no rail, name it in rdma_exclude."),
    Measure(
        "rate_low", "lowest rate in Gb/s", _lowest_rate, "Check this host's cables and switch ports.", only_below=True
    ),
    Measure("mtu_mismatch", "RoCE MTU", _lowest_mtu, "Give the rails of every host the same MTU."),
    Measure("firmware_mismatch", "oldest NIC firmware", _oldest_firmware, "Bring the NICs to one firmware."),
    Measure("driver_mismatch", "driver", lambda summary: summary["driver"], "Set nvidia_driver_version, and run site."),
]


def compare(summaries: dict[str, Summary]) -> dict[str, list[Finding]]:
    """The findings of each odd host."""
    shapes: dict[object, dict[str, Summary]] = defaultdict(dict)
    for host, summary in summaries.items():
        if summary["rails"]:
            shapes[tuple(sorted(summary["gpus"])), summary["rails"][0]["kind"]][host] = summary
    odd: dict[str, list[Finding]] = defaultdict(list)
    for peers in shapes.values():
        for host, found in _odd_hosts(peers):
            odd[host].append(found)
    return dict(odd)


def _odd_hosts(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    reported = set()
    for measure in MEASURES:
        values = {host: value for host, summary in peers.items() if (value := measure.read(summary)) is not None}
        if not values:
            continue
        usual, count = _usual(values.values())
        for host, value in values.items():
            is_odd = value < usual if measure.only_below else value != usual
            if is_odd and (host, measure.what) not in reported:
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
