"""The page's findings, each id with its hosts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ....module_utils._gpufabric.common import counted
from ....module_utils._gpufabric.findings import FindingData, cause_order
from ....module_utils._gpufabric.output.text import port_text
from .markup import SIGNS, Markup, table, tag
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
    rows = []
    for host, item in found:
        said = item["message"] if item["remedy"] == usual_remedy else f"{item['message']} {item['remedy']}"
        ports = [tag("small", "\n", port_text(port)) for port in item.get("ports", [])]
        rows.append(
            [tag("th", host, scope="row"), tag("th", item["subject"][:60]), tag("td", said, ports, class_="said")]
        )
    hosts = counted(len({host for host, _ in found}), "host")
    badge = tag("span", f"{SIGNS[severity]} {severity}", class_=f"badge {severity}")
    title = tag("summary", badge, " ", tag("b", name), f" on {hosts}. {usual_remedy}")
    is_open = severity == "error" and len(found) <= _OPEN_ROWS
    return tag("details", title, table(["Host", "Where", "What"], rows), class_="cause", open=is_open)
