"""Renders report.html, a fleet at a glance in one file, from the files in templates/."""

from __future__ import annotations

import base64
import functools
import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Sized
from pathlib import Path

import jinja2
from markupsafe import Markup

from ....module_utils._gpufabric.common import VERSION, counted, listed, printable
from ..benchmark.model import StoredResults
from ..ranges import host_ranges
from . import cables, page_rows
from .causes import causes
from .report import Report, summaries_of

_TEMPLATES = Path(__file__).with_name("templates")
_SIGNS = {"error": "✕", "warning": "▲", "info": "○", "ok": "✓"}


def page(reports: list[Report], benchmarks: dict[str, StoredResults], now: float) -> str:
    """`benchmarks` holds the benchmark.json of those hosts that have one. Reports from before `now` show their age."""
    statuses = Counter(report["status"] for report in reports)
    if statuses["failed"] or statuses["unreachable"]:
        state = "error"
    else:
        state = "ok" if statuses["passed"] == len(reports) else "warning"
    tally = listed(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "passed")
    kept = sum(report["time"] < int(now) for report in reports)
    unchecked = Counter(check for report in reports for check in report["unchecked"])
    return _template().render(
        state=state,
        verdict=f"{statuses['passed']} of {counted(len(reports), 'host')} passed",
        notes=[tally, f"{kept} from earlier runs" if kept else "", f"gpufabric.rdma {VERSION}, {_moment(now)}"],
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


@functools.cache
def _template() -> jinja2.Template:
    source, style, script = (
        (_TEMPLATES / name).read_text(encoding="utf-8") for name in ("report.html.j2", "report.css", "report.js")
    )
    jinja = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(counted=counted, host_ranges=host_ranges, moment=_moment, rail_titles=_rail_titles)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return jinja.from_string(
        source, {"signs": _SIGNS, "style": Markup(style), "script": Markup(script), "script_hash": script_hash}
    )


def _without_control_characters(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return "" if value is None else "\n".join(map(printable, str(value).split("\n")))


def _rail_titles(rails_of_each_host: Iterable[Sized]) -> list[str]:
    return [f"Rail {number}" for number in range(max(map(len, rails_of_each_host), default=0))]


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
