"""report.html: a fleet at a glance, in one file."""

from __future__ import annotations

import base64
import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from ....module_utils._gpufabric.checks.summary import Branch, RailSummary
from ....module_utils._gpufabric.checks.tickets import is_about
from ....module_utils._gpufabric.common import VERSION, counted, listed
from ....module_utils._gpufabric.findings import FindingData, finding_ids
from ..benchmark.model import StoredResults
from . import cables, diagram
from .causes import causes
from .changes import changes
from .markup import SIGNS, Markup, table, tag
from .page_assets import SCRIPT, STYLE
from .ranges import host_ranges
from .report import Report, rails_of, summaries_of, worst_first

_STATES = {"failed": "error", "unreachable": "error", "passed": "ok"}


def page(reports: list[Report], benchmarks: dict[str, StoredResults], now: float) -> str:
    """`benchmarks` holds the benchmark.json of those hosts that have one. Reports from before `now` show their age."""
    statuses = Counter(report["status"] for report in reports)
    if statuses["failed"] or statuses["unreachable"]:
        state = "error"
    else:
        state = "ok" if statuses["passed"] == len(reports) else "warning"
    verdict = f"{statuses['passed']} of {counted(len(reports), 'host')} passed"
    tally = listed(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "passed")
    kept = sum(report["time"] < int(now) for report in reports)
    notes = [tally, f"{kept} from earlier runs" if kept else "", f"gpufabric.rdma {VERSION}, {_moment(now)}"]
    script_hash = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", f"GPUDirect RDMA: {verdict}"),
        tag("style", Markup(STYLE)),
    ]
    body = [
        tag("h1", tag("span", SIGNS[state], class_=f"badge {state}"), f" {verdict}"),
        tag("p", " · ".join(filter(None, notes)), class_="aside"),
        _not_checked(reports),
        _heat_map(reports, int(now)),
        causes(reports),
        _changes(reports, int(now)),
        cables.grid(summaries_of(reports)),
        _odd_hosts(reports),
        _coverage(reports),
        _benchmarks(benchmarks),
        _shapes(reports),
        tag("script", Markup(SCRIPT)),
    ]
    return "<!doctype html>\n" + tag("html", tag("head", head), tag("body", body), lang="en") + "\n"


def _not_checked(reports: list[Report]) -> Iterator[Markup]:
    counts = Counter(check for report in reports for check in report["unchecked"])
    if counts:
        checks = listed(f"{check} ({counted(count, 'host')})" for check, count in counts.items())
        yield tag("p", tag("span", f"{SIGNS['warning']} Not checked", class_="badge warning"), f" {checks}")


def _heat_map(reports: list[Report], now: int) -> Iterator[Markup]:
    width = max((len(rails_of(report)) for report in reports), default=0)
    yield tag("h2", "Hosts and rails")
    yield tag("input", type="search", placeholder="Find a host", aria_label="Find a host")
    rows = (_host_row(report, width, now) for report in sorted(reports, key=worst_first))
    yield table(["Host", "Verdict", *(f"Rail {number}" for number in range(width)), "Host-wide"], rows, "map")
    yield tag(
        "p", "Rates in Gb/s. ✓ good, ▲ warning, ✕ error, ○ not in use. The worst hosts come first.", class_="aside"
    )


def _host_row(report: Report, width: int, now: int) -> Iterator[Markup]:
    state, rails = _STATES.get(report["status"], "warning"), rails_of(report)
    yield tag("th", report["host"], scope="row")
    age = (
        tag("small", f" {_age(now - report['time'])} ago", title=_moment(report["time"]))
        if report["time"] < now
        else None
    )
    yield tag("td", f"{SIGNS[state]} {report['status'].replace('_', ' ')}", age, class_=state)
    elsewhere = list(report["findings"])
    for rail in rails:
        found = [item for item in report["findings"] if is_about(item, report["host"], rail)]
        elsewhere = [item for item in elsewhere if item not in found]
        yield _rail_cell(rail, found)
    if len(rails) < width:
        yield tag("td", "" if rails else "no rail was read", colspan=width - len(rails), class_="absent")
    yield tag("td", listed(finding_ids(elsewhere, "error", "warning")))


def _rail_cell(rail: RailSummary, found: list[FindingData]) -> Markup:
    if rail["state"] == "ACTIVE":
        state, shown = "ok", f"{rail['rate'] or 0:g}"
    else:
        state, shown = "info", (rail["state"] or "unknown").lower()
    faults = [item["severity"] for item in found if item["severity"] != "info"]
    if faults:
        state = faults[0]
    title = listed([rail["name"], *(item["id"] for item in found)])
    return tag("td", f"{SIGNS[state]} {shown}", class_=state, title=title)


def _changes(reports: list[Report], now: int) -> Iterator[Markup]:
    alike = defaultdict(list)
    for report in sorted(reports, key=worst_first):
        if report["time"] >= now and (said := changes(report)):
            alike["; ".join(said)].append(report["host"])
    if alike:
        yield tag("h2", "Since the last run")
        yield table(
            ["Hosts", "Change"], ([tag("td", host_ranges(hosts)), tag("td", said)] for said, hosts in alike.items())
        )


def _odd_hosts(reports: list[Report]) -> Iterator[Markup]:
    rows = [
        [tag("th", report["host"], scope="row"), tag("td", " ".join(report["odd"]))]
        for report in reports
        if report["odd"]
    ]
    if rows:
        yield tag("h2", "Odd hosts")
        yield table(["Host", "Against hosts of its kind"], rows)


def _coverage(reports: list[Report]) -> Iterator[Markup]:
    """Hosts that were proven alike, and left alike unchecked, share a row."""
    alike = defaultdict(list)
    for report in reports:
        rails: dict[str, list[str]] = defaultdict(list)
        for rail in rails_of(report):
            if rail["proven"]:
                rails[rail["proven"]].append(rail["name"])
        proven = "; ".join(f"{what}: {listed(names)}" for what, names in rails.items())
        if proven or report["unchecked"]:
            alike[proven or "it was not run", listed(report["unchecked"])].append(report["host"])
    rows = [
        [tag("td", said, class_="said") for said in (host_ranges(hosts), proven, unchecked)]
        for (proven, unchecked), hosts in alike.items()
    ]
    if rows:
        yield tag("h2", "Proven and unchecked")
        yield table(["Hosts", "The self-test wrote to", "Not checked"], rows)


def _benchmarks(benchmarks: dict[str, StoredResults]) -> Iterator[Markup]:
    def row(host: str, result: StoredResults) -> Iterator[Markup]:
        yield tag("th", host, scope="row")
        yield tag("td", _moment(result["time"]))
        yield tag("td", result["nccl_busbw"])
        for rail in result["rails"]:
            rates = [test["gbps"] or 0 for test in result["transfers"] if [host, rail] in (test["from"], test["to"])]
            found = [item for item in result["findings"] if item["subject"] == rail]
            state = found[0]["severity"] if found else "ok"
            shown = f"{max(rates):.3g}" if rates else "none"
            yield tag(
                "td", f"{SIGNS[state]} {shown}", class_=state, title=listed([rail, *(item["id"] for item in found)])
            )
        yield from (tag("td", class_="absent") for _ in range(width - len(result["rails"])))
        yield tag("td", listed(dict.fromkeys(item["id"] for item in result["findings"])))

    width = max((len(result["rails"]) for result in benchmarks.values()), default=0)
    if benchmarks:
        rails = (f"Rail {number}" for number in range(width))
        ordered = sorted(benchmarks.items(), key=lambda entry: not entry[1]["findings"])
        yield tag("h2", "Last benchmark")
        yield table(["Host", "When", "NCCL GB/s", *rails, "Findings"], (row(*entry) for entry in ordered), "map")
        yield tag("p", "Each rail's best transfer, in Gb/s. It has no part in the verdict above.", class_="aside")


def _shapes(reports: list[Report]) -> Iterator[Markup]:
    shapes: dict[str, list[tuple[str, list[Branch]]]] = defaultdict(list)
    for report in reports:
        layout = report["summary"]["layout"] if report["summary"] else []
        if layout:
            shapes[diagram.shape_of(layout)].append((report["host"], layout))
    if shapes:
        yield tag("h2", "Host shapes")
    for alike in sorted(shapes.values(), key=len, reverse=True):
        host, layout = alike[0]
        yield tag("p", f"{counted(len(alike), 'host')} like {host}. ◆ marks a rail.")
        yield diagram.picture(layout)


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _age(seconds: int) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return counted(seconds // length, unit)
    return counted(seconds, "second")
