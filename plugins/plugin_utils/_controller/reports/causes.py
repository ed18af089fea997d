"""The page's findings, each id with its hosts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ....module_utils._gpufabric.common import counted, listed
from ....module_utils._gpufabric.findings import FindingData, cause_order
from ....module_utils._gpufabric.output.text import port_text
from .markup import SIGNS, Markup, table, tag
from .ranges import host_ranges
from .report import Report

_OPEN_ROWS = 5


def causes(reports: list[Report]) -> Iterator[Markup]:
    by_cause = defaultdict(list)
    for report in reports:
        for item in report["findings"]:
            by_cause[cause_order(item), item["id"]].append((report["host"], item))
    if by_cause:
        yield tag("h2", "Findings by cause")
    for cause in sorted(by_cause):
        yield _cause(by_cause[cause])


def _cause(found: list[tuple[str, FindingData]]) -> Markup:
    name, severity = found[0][1]["id"], found[0][1]["severity"]
    usual_remedy, _ = Counter(item["remedy"] for _, item in found).most_common(1)[0]
    subjects: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for host, item in found:
        said = item["message"] if item["remedy"] == usual_remedy else f"{item['message']} {item['remedy']}"
        # Only an error needs a repair ticket's details, which would give every port a row of its own.
        ports = tuple(map(port_text, item.get("ports", []))) if severity == "error" or len(found) <= _OPEN_ROWS else ()
        subjects[host, said, ports].append(item["subject"])
    alike = defaultdict(list)
    for (host, said, ports), names in subjects.items():
        alike[listed(names), said, ports].append(host)
    rows = [
        [
            tag("th", host_ranges(names), scope="row"),
            tag("th", where[:60]),
            tag("td", said, [tag("small", "\n", port) for port in ports], class_="said"),
        ]
        for (where, said, ports), names in alike.items()
    ]
    hosts = counted(len({host for host, _ in found}), "host")
    badge = tag("span", f"{SIGNS[severity]} {severity}", class_=f"badge {severity}")
    title = tag("summary", badge, " ", tag("b", name), f" on {hosts}. {usual_remedy}")
    is_open = severity == "error" and len(found) <= _OPEN_ROWS
    return tag("details", title, table(["Host", "Where", "What"], rows), class_="cause", open=is_open)
