"""The page's findings, each id with its hosts."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.findings import FindingData, cause_order
from ....module_utils._gpufabric.output.text import port_text
from ..ranges import host_ranges
from .report import Report

_OPEN_ROWS = 5


class CauseRow(NamedTuple):
    hosts: str
    subjects: str
    message: str
    ports: tuple[str, ...]


class Cause(NamedTuple):
    id: str
    severity: str
    host_count: int
    remedy: str  # the commonest; a row that has another shows it after its message
    is_open: bool
    rows: list[CauseRow]


def causes(reports: list[Report]) -> list[Cause]:
    by_cause = defaultdict(list)
    for report in reports:
        for item in report["findings"]:
            by_cause[cause_order(item), item["id"]].append((report["host"], item))
    return [_cause(by_cause[cause]) for cause in sorted(by_cause)]


def _cause(found: list[tuple[str, FindingData]]) -> Cause:
    name, severity = found[0][1]["id"], found[0][1]["severity"]
    usual_remedy, __ = Counter(item["remedy"] for __, item in found).most_common(1)[0]
    subjects: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for host, item in found:
        said = item["message"] if item["remedy"] == usual_remedy else f"{item['message']} {item['remedy']}"
        # Only an error needs a repair ticket's details, which would give every port a row of its own.
        ports = tuple(map(port_text, item.get("ports", []))) if severity == "error" or len(found) <= _OPEN_ROWS else ()
        subjects[host, said, ports].append(item["subject"])
    alike = defaultdict(list)
    for (host, said, ports), names in subjects.items():
        alike[listed(names), said, ports].append(host)
    rows = [CauseRow(host_ranges(hosts), *row) for row, hosts in alike.items()]
    is_open = severity == "error" and len(found) <= _OPEN_ROWS
    return Cause(name, severity, len({host for host, __ in found}), usual_remedy, is_open, rows)
