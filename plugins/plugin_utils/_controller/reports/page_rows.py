"""Turns the hosts' reports into the rows of report.html."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from ....module_utils._gpufabric.checks.summary import Branch, RailSummary
from ....module_utils._gpufabric.checks.tickets import is_about
from ....module_utils._gpufabric.common import counted, listed
from ....module_utils._gpufabric.findings import FindingData, finding_ids
from ..benchmark.model import StoredResults
from .changes import changes
from .report import Report, rails_of, worst_first

_STATES = {"failed": "error", "unreachable": "error", "passed": "ok"}


class RailCell(NamedTuple):
    state: str
    text: str
    title: str


class HostRow(NamedTuple):
    name: str
    state: str
    status: str
    time: int
    age: str | None  # None for a report of this run
    rails: list[RailCell]
    other_findings: str  # the ids of those that are about no rail


class BenchmarkRow(NamedTuple):
    name: str
    time: float
    nccl_busbw: float | None
    rails: list[RailCell]
    findings: str


class Shape(NamedTuple):
    """The sockets, PCIe switches, GPUs and NICs that some hosts have in common."""

    host_count: int
    example: str
    sockets: list[tuple[int | None, list[Branch]]]


def host_rows(reports: list[Report], now: int) -> list[HostRow]:
    return [_host_row(report, now) for report in sorted(reports, key=worst_first)]


def _host_row(report: Report, now: int) -> HostRow:
    cells, elsewhere = [], list(report["findings"])
    for rail in rails_of(report):
        found = [item for item in report["findings"] if is_about(item, report["host"], rail)]
        elsewhere = [item for item in elsewhere if item not in found]
        cells.append(_rail_cell(rail, found))
    return HostRow(
        name=report["host"],
        state=_STATES.get(report["status"], "warning"),
        status=report["status"].replace("_", " "),
        time=report["time"],
        age=_age(now - report["time"]) if report["time"] < now else None,
        rails=cells,
        other_findings=listed(finding_ids(elsewhere, "error", "warning")),
    )


def _rail_cell(rail: RailSummary, found: list[FindingData]) -> RailCell:
    if rail["state"] == "ACTIVE":
        state, text = "ok", f"{rail['rate'] or 0:g}"
    else:
        state, text = "info", (rail["state"] or "unknown").lower()
    faults = [item["severity"] for item in found if item["severity"] != "info"]
    return RailCell(faults[0] if faults else state, text, listed([rail["name"], *(item["id"] for item in found)]))


def _age(seconds: int) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return counted(seconds // length, unit)
    return counted(seconds, "second")


def hosts_by_change(reports: list[Report], now: int) -> dict[str, list[str]]:
    """Group the hosts of this run by what has changed on them since the last."""
    hosts = defaultdict(list)
    for report in sorted(reports, key=worst_first):
        if report["time"] >= now and (said := changes(report)):
            hosts["; ".join(said)].append(report["host"])
    return hosts


def hosts_by_coverage(reports: list[Report]) -> dict[tuple[str, str], list[str]]:
    """Group the hosts by what the self-test proved on them, and by what was not checked."""
    hosts = defaultdict(list)
    for report in reports:
        rails: dict[str, list[str]] = defaultdict(list)
        for rail in rails_of(report):
            if rail["proven"]:
                rails[rail["proven"]].append(rail["name"])
        proven = "; ".join(f"{what}: {listed(names)}" for what, names in rails.items())
        if proven or report["unchecked"]:
            hosts[proven, listed(report["unchecked"])].append(report["host"])
    return hosts


def benchmark_rows(benchmarks: dict[str, StoredResults]) -> list[BenchmarkRow]:
    rows = []
    for host, result in benchmarks.items():
        cells = [_benchmark_cell(host, rail, result) for rail in result["rails"]]
        findings = listed(dict.fromkeys(item["id"] for item in result["findings"]))
        rows.append(BenchmarkRow(host, result["time"], result["nccl_busbw"], cells, findings))
    return sorted(rows, key=lambda row: not row.findings)


def _benchmark_cell(host: str, rail: str, result: StoredResults) -> RailCell:
    rates = [test["gbps"] or 0 for test in result["transfers"] if [host, rail] in (test["from"], test["to"])]
    found = [item for item in result["findings"] if item["subject"] == rail]
    state, text = found[0]["severity"] if found else "ok", f"{max(rates):.3g}" if rates else "none"
    return RailCell(state, text, listed([rail, *(item["id"] for item in found)]))


def shapes(reports: list[Report]) -> list[Shape]:
    """Return the shapes of the hosts, the commonest first. The names of a host's devices do not count."""
    groups: dict[str, list[tuple[str, list[Branch]]]] = defaultdict(list)
    for report in reports:
        if layout := report["summary"] and report["summary"]["layout"]:
            unnamed = [{**part, "ports": [(port["kind"], port["rail"]) for port in part["ports"]]} for part in layout]
            groups[str(unnamed)].append((report["host"], layout))
    found = []
    for hosts in sorted(groups.values(), key=len, reverse=True):
        example, branches = hosts[0]
        sockets = [(socket, list(own)) for socket, own in groupby(branches, lambda branch: branch["socket"])]
        found.append(Shape(len(hosts), example, sockets))
    return found
