"""Every host's verdict in one table."""

from __future__ import annotations

from collections import Counter

from ....module_utils._gpufabric.output.text import table
from .report import Report


def fleet_text(reports: list[Report]) -> str:
    header = ["HOST", "VERDICT", "RAILS UP", "GPUDIRECT", "DRIVER", "OFED", "ERRORS", "WARNINGS"]
    return table(header, map(_row, reports))


def _row(report: Report) -> list[object]:
    summary = report["summary"]
    details: list[object] = [None] * 4
    if summary:
        up = sum(rail["state"] == "ACTIVE" for rail in summary["rails"])
        details = [f"{up}/{len(summary['rails'])}", summary["gpudirect"], summary["driver"], summary["ofed"]]
    severities = Counter(item["severity"] for item in report["findings"])
    return [report["host"], report["status"].upper(), *details, severities["error"], severities["warning"]]
