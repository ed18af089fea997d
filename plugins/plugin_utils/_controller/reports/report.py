"""The layout of report.json."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.checks.summary import RailSummary, Summary
from ....module_utils._gpufabric.findings import FindingData


class Report(TypedDict):
    host: str
    status: str
    findings: list[FindingData]
    odd: list[str]  # how it differs from its peers
    summary: Summary | None  # None for a host that was not verified
    unchecked: list[str]  # the checks that its facts could not feed


def rails_of(report: Report) -> list[RailSummary]:
    return report["summary"]["rails"] if report["summary"] else []


def summaries_of(reports: list[Report]) -> dict[str, Summary]:
    return {report["host"]: report["summary"] for report in reports if report["summary"]}
