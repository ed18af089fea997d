"""The layout of report.json."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.checks.summary import RailSummary, Summary
from ....module_utils._gpufabric.findings import FindingData

# The worst first.
STATUSES = ("unreachable", "failed", "not_run", "deferred", "reboot_pending", "passed")


class State(TypedDict):
    """What is remembered of a host from one run to the next."""

    time: int
    status: str
    faults: list[str]  # each error and warning, as its id and subject
    versions: dict[str, str]
    switch_ports: dict[str, str]  # by rail, where it was last seen


class Report(TypedDict):
    host: str
    status: str
    findings: list[FindingData]
    odd: list[str]  # how it differs from its peers
    summary: Summary | None  # None for a host that was not verified
    unchecked: list[str]  # the checks that its facts could not feed
    version: str  # of the collection
    time: int
    run: str  # the same in all the reports of one ansible-playbook
    previous: State | None


def rails_of(report: Report) -> list[RailSummary]:
    return report["summary"]["rails"] if report["summary"] else []


def summaries_of(reports: list[Report]) -> dict[str, Summary]:
    return {report["host"]: report["summary"] for report in reports if report["summary"]}


def worst_first(report: Report) -> tuple[int, int, int]:
    severities = [item["severity"] for item in report["findings"]]
    return STATUSES.index(report["status"]), -severities.count("error"), -severities.count("warning")
