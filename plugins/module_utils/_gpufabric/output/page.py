"""report.html: a fleet at a glance, in one file."""

from __future__ import annotations

import base64
import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..common import Data, counted, listed
from . import diagram
from .markup import Markup, tag
from .page_assets import SCRIPT, STYLE

_SIGNS = {"error": "✕", "warning": "▲", "info": "○", "ok": "✓"}
_STATES = {"failed": "error", "unreachable": "error", "passed": "ok"}
_OPEN_ROWS = 5


def page(reports: list[Data], benchmarks: dict[str, Data], now: float) -> str:
    """`benchmarks` holds the benchmark.json of those hosts that have one."""
    statuses = Counter(report["status"] for report in reports)
    bad = statuses["failed"] + statuses["unreachable"]
    state = "error" if bad else "ok" if statuses["passed"] == len(reports) else "warning"
    verdict = f"{statuses['passed']} of {counted(len(reports), 'host')} passed"
    tally = listed(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items() if status != "passed")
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
        tag("h1", tag("span", _SIGNS[state], class_=f"badge {state}"), f" {verdict}"),
        tag("p", " · ".join(filter(None, [tally, f"gpufabric.rdma, {_moment(now)}"])), class_="aside"),
        _heat_map(reports),
        _causes(reports),
        _odd_hosts(reports),
        _benchmarks(benchmarks),
        _shapes(reports),
        tag("script", Markup(SCRIPT)),
    ]
    return "<!doctype html>\n" + tag("html", tag("head", head), tag("body", body), lang="en") + "\n"


def _table(header: Iterable[object], rows: Iterable[object], kind: str | None = None) -> Markup:
    head = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in header)))
    return tag(
        "div",
        tag("table", head, tag("tbody", (tag("tr", row) for row in rows)), class_=kind),
        class_="scroll",
        tabindex=0,
    )


def _heat_map(reports: list[Data]) -> Iterator[Markup]:
    def worst_first(report: Data) -> list[bool]:
        severities = {item["severity"] for item in report["findings"]}
        return ["error" not in severities, "warning" not in severities]

    width = max((len((report["summary"] or {}).get("rails", [])) for report in reports), default=0)
    yield tag("h2", "Hosts and rails")
    yield tag("input", type="search", placeholder="Find a host", aria_label="Find a host")
    rows = (_host_row(report, width) for report in sorted(reports, key=worst_first))
    yield _table(["Host", "Verdict", *(f"Rail {number}" for number in range(width)), "Host-wide"], rows, "map")
    yield tag(
        "p", "Rates in Gb/s. ✓ good, ▲ warning, ✕ error, ○ not in use. The worst hosts come first.", class_="aside"
    )


def _host_row(report: Data, width: int) -> Iterator[Markup]:
    state, rails = _STATES.get(report["status"], "warning"), (report["summary"] or {}).get("rails", [])
    yield tag("th", report["host"], scope="row")
    yield tag("td", f"{_SIGNS[state]} {report['status'].replace('_', ' ')}", class_=state)
    elsewhere = list(report["findings"])
    for rail in rails:
        found = [item for item in report["findings"] if {rail["name"], rail["pci"]} & set(item["subject"].split(", "))]
        elsewhere = [item for item in elsewhere if item not in found]
        faults = [item["severity"] for item in found if item["severity"] != "info"]
        state = faults[0] if faults else "ok" if rail["state"] == "ACTIVE" else "info"
        shown = f"{rail['rate'] or 0:g}" if rail["state"] == "ACTIVE" else (rail["state"] or "unknown").lower()
        yield tag(
            "td",
            f"{_SIGNS[state]} {shown}",
            class_=state,
            title=listed([rail["name"], *(item["id"] for item in found)]),
        )
    if len(rails) < width:
        yield tag("td", "" if rails else "no rail was read", colspan=width - len(rails), class_="absent")
    yield tag("td", listed(dict.fromkeys(item["id"] for item in elsewhere if item["severity"] != "info")))


def _causes(reports: list[Data]) -> Iterator[Markup]:
    causes = defaultdict(list)
    for report in reports:
        for item in report["findings"]:
            causes[list(_SIGNS).index(item["severity"]), item["id"]].append({**item, "host": report["host"]})
    if causes:
        yield tag("h2", "Findings by cause")
    for (_, name), found in sorted(causes.items()):
        severity, remedies = found[0]["severity"], Counter(item["remedy"] for item in found)
        remedy, hosts = remedies.most_common(1)[0][0], len({item["host"] for item in found})
        rows = (
            [
                tag("th", item["host"], scope="row"),
                tag("th", item["subject"][:60]),
                tag("td", item["message"], f" {item['remedy']}" * (item["remedy"] != remedy), class_="said"),
            ]
            for item in found
        )
        badge = tag("span", f"{_SIGNS[severity]} {severity}", class_=f"badge {severity}")
        title = tag("summary", badge, " ", tag("b", name), f" on {counted(hosts, 'host')}. {remedy}")
        is_open = severity == "error" and len(found) <= _OPEN_ROWS
        yield tag("details", title, _table(["Host", "Where", "What"], rows), class_="cause", open=is_open)


def _odd_hosts(reports: list[Data]) -> Iterator[Markup]:
    rows = [
        [tag("th", report["host"], scope="row"), tag("td", " ".join(report["odd"]))]
        for report in reports
        if report["odd"]
    ]
    if rows:
        yield from (tag("h2", "Odd hosts"), _table(["Host", "Against hosts of its kind"], rows))


def _benchmarks(benchmarks: dict[str, Data]) -> Iterator[Markup]:
    def row(host: str, result: Data) -> Iterator[Markup]:
        yield from (tag("th", host, scope="row"), tag("td", _moment(result["time"])), tag("td", result["nccl_busbw"]))
        for rail in result["rails"]:
            rates = [test["gbps"] or 0 for test in result["transfers"] if [host, rail] in (test["from"], test["to"])]
            found = [item for item in result["findings"] if item["subject"] == rail]
            state = found[0]["severity"] if found else "ok"
            shown = f"{max(rates):.3g}" if rates else "none"
            yield tag(
                "td", f"{_SIGNS[state]} {shown}", class_=state, title=listed([rail, *(item["id"] for item in found)])
            )
        yield from (tag("td", class_="absent") for _ in range(width - len(result["rails"])))
        yield tag("td", listed(dict.fromkeys(item["id"] for item in result["findings"])))

    width = max((len(result["rails"]) for result in benchmarks.values()), default=0)
    if benchmarks:
        rails = (f"Rail {number}" for number in range(width))
        ordered = sorted(benchmarks.items(), key=lambda entry: not entry[1]["findings"])
        yield tag("h2", "Last benchmark")
        yield _table(["Host", "When", "NCCL GB/s", *rails, "Findings"], (row(*entry) for entry in ordered), "map")
        yield tag("p", "Each rail's best transfer, in Gb/s. It has no part in the verdict above.", class_="aside")


def _shapes(reports: list[Data]) -> Iterator[Markup]:
    shapes = defaultdict(list)
    for report in (report for report in reports if (report["summary"] or {}).get("layout")):
        shapes[diagram.shape_of(report["summary"]["layout"])].append(report)
    if shapes:
        yield tag("h2", "Host shapes")
    for alike in sorted(shapes.values(), key=len, reverse=True):
        yield tag("p", f"{counted(len(alike), 'host')} like {alike[0]['host']}. ◆ marks a rail.")
        yield diagram.picture(alike[0]["summary"]["layout"])


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
