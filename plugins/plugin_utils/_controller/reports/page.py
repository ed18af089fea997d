"""Renders report.html, a fleet at a glance in one file, from the files in templates/."""

from __future__ import annotations

from collections import Counter

from ....module_utils._gpufabric.common import VERSION, counted, listed
from ..benchmark.model import StoredResults
from . import cables, page_rows
from .causes import causes
from .html import moment, template
from .report import Report, summaries_of


def page(reports: list[Report], benchmarks: dict[str, StoredResults], now: float) -> str:
    """Return the HTML of report.html.

    `benchmarks` holds the benchmark.json of those hosts that have one. Reports from before `now` show their age.
    """
    statuses = Counter(report["status"] for report in reports)
    if statuses["failed"] or statuses["unreachable"]:
        state = "error"
    else:
        state = "ok" if statuses["passed"] == len(reports) else "warning"
    tally = listed(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "passed")
    kept = sum(report["time"] < int(now) for report in reports)
    unchecked = Counter(check for report in reports for check in report["unchecked"])
    return template("report").render(
        state=state,
        verdict=f"{statuses['passed']} of {counted(len(reports), 'host')} passed",
        notes=[tally, f"{kept} from earlier runs" if kept else "", f"gpufabric.rdma {VERSION}, {moment(now)}"],
        unchecked=listed(f"{check} ({counted(count, 'host')})" for check, count in unchecked.items()),
        hosts=page_rows.host_rows(reports, int(now)),
        causes=causes(reports),
        changes=page_rows.hosts_by_change(reports, int(now)),
        cables=cables.grid(summaries_of(reports)),
        odd_hosts=[report for report in reports if report["odd"]],
        coverage=page_rows.hosts_by_coverage(reports),
        benchmarks=page_rows.benchmark_rows(benchmarks),
        shapes=page_rows.shapes(reports),
    )
