"""A run's verdicts on one screen: hosts with the same verdict share a line, and each finding is said once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ....module_utils._gpufabric.common import counted, listed, printable, truncated_list
from ....module_utils._gpufabric.findings import FindingData, cause_order, subjects_in
from ....module_utils._gpufabric.output import text
from ..ranges import host_ranges
from .changes import changes
from .report import STATUSES, Report, worst_first

# Beyond this many hosts, their rails and what is only information are left to the files.
DETAILED_HOSTS = 4
_MOST_WORDINGS = 3
_MOST_ROWS = 12

Found = list[tuple[str, FindingData]]  # each with its host


def run_text(reports: list[Report]) -> str:
    is_detailed = len(reports) <= DETAILED_HOSTS
    notable = {
        report["host"]: [
            item
            for item in report["findings"]
            if item["id"] != "not_run" and (is_detailed or item["severity"] != "info")
        ]
        for report in reports
    }
    rails = _rails(reports) if is_detailed else ()
    return text.paragraphs(*rails, findings_across(notable), _changes(reports), _verdicts(reports), _unchecked(reports))


def counts_text(reports: list[Report]) -> str:
    counts = Counter(report["status"] for report in reports)
    tally = listed(f"{counts[status]} {status.replace('_', ' ')}" for status in reversed(STATUSES) if counts[status])
    return f"{counted(len(reports), 'host')}: {tally}."


def findings_across(findings: Mapping[str, list[FindingData]]) -> str:
    """Return the hosts' findings as text, each said once. Errors come first, and a cause before its effects."""
    causes: dict[tuple[tuple[int, int], str], Found] = defaultdict(list)
    for host, own in findings.items():
        for item in own:
            causes[cause_order(item), item["id"]].append((host, item))
    return "\n".join(line for cause in sorted(causes) for line in _cause(causes[cause]))


def _cause(found: Found) -> Iterator[str]:
    first, hosts = found[0][1], {host for host, __ in found}
    by_host: dict[str, dict[str, None]] = defaultdict(dict)
    for host, item in found:
        by_host[host].update(dict.fromkeys(name for name in subjects_in(item["subject"]) if name not in (host, "host")))
    # Hosts may name their devices differently, and a name must not be shown for a host that lacks it.
    named = {host: tuple(subjects) for host, subjects in by_host.items()}
    shared = named[found[0][0]] if len(set(named.values())) == 1 else ()
    where = f" ({truncated_list(shared, _MOST_WORDINGS)})" if shared else ""
    yield printable(f"{first['severity'].upper()} {first['id']}{where} on {host_ranges(hosts)}")
    wordings: dict[tuple[str, tuple[str, ...]], Found] = defaultdict(list)
    for host, item in found:
        wordings[item["message"], named[host]].append((host, item))
    shown = sorted(wordings.values(), key=len, reverse=True)[:_MOST_WORDINGS]
    for alike in shown:
        label = _label(alike, len(hosts) > 1) if len(wordings) > 1 else ""
        yield from text.indented(label + alike[0][1]["message"])
    if len(wordings) > len(shown):
        yield from text.indented(f"And {len(found) - sum(map(len, shown))} more of the kind.")
    ports = [(host, port) for host, item in found if item["severity"] != "info" for port in item.get("ports", [])]
    if len(ports) <= _MOST_WORDINGS:
        yield from text.indented(*(f"{host} {text.port_text(port)}" for host, port in ports))
    yield from text.indented(*dict.fromkeys(f"Remedy: {alike[0][1]['remedy']}" for alike in shown))


def _label(alike: Found, with_hosts: bool) -> str:
    subjects = list(dict.fromkeys(item["subject"] for host, item in alike if item["subject"] not in (host, "host")))
    parts = [host_ranges(host for host, __ in alike) if with_hosts else "", truncated_list(subjects, _MOST_WORDINGS)]
    label = " ".join(filter(None, parts))
    return f"{label}: " if label else ""


def _rails(reports: list[Report]) -> Iterator[str]:
    alike = defaultdict(list)
    for report in reports:
        if report["summary"]:
            alike[text.rails_text(report["summary"])].append(report["host"])
    return (f"== {printable(host_ranges(hosts))} ==\n{body}" for body, hosts in alike.items() if body)


def _changes(reports: list[Report]) -> str:
    alike = defaultdict(list)
    for report in sorted(reports, key=worst_first):
        if said := changes(report):
            alike["; ".join(said)].append(report["host"])
    lines = [f"{host_ranges(hosts)}: {said}" for said, hosts in alike.items()]
    if len(lines) > _MOST_WORDINGS:
        lines[_MOST_WORDINGS:] = ["The report has the other changes."]
    return "\n".join(["Since the last run", *text.indented(*lines)]) if lines else ""


def _verdicts(reports: list[Report]) -> str:
    alike = defaultdict(list)
    for report in sorted(reports, key=worst_first):
        alike[_row(report)].append(report["host"])
    rows = [[host_ranges(hosts), *row] for row, hosts in alike.items()]
    header = ["HOSTS", "VERDICT", "RAILS UP", "GPUDIRECT", "DRIVER", "OFED", "ERRORS", "WARNINGS"]
    others = sum(map(len, list(alike.values())[_MOST_ROWS:]))
    return text.table(header, rows[:_MOST_ROWS]) + (f"\nAnd {counted(others, 'other host')}." if others else "")


def _unchecked(reports: list[Report]) -> str:
    alike = defaultdict(list)
    for report in reports:
        if report["unchecked"]:
            alike[listed(report["unchecked"])].append(report["host"])
    lines = [f"Not checked on {host_ranges(hosts)}: {checks}." for checks, hosts in alike.items()]
    if len(lines) > _MOST_WORDINGS:
        lines[_MOST_WORDINGS:] = ["The report says what was not checked on the other hosts."]
    return "\n".join(text.indented(*lines, indent=0))


def _row(report: Report) -> tuple[object, ...]:
    summary = report["summary"]
    details: list[object] = [None] * 4
    if summary:
        up = sum(rail["state"] == "ACTIVE" for rail in summary["rails"])
        details = [f"{up}/{len(summary['rails'])}", summary["gpudirect"], summary["driver"], summary["ofed"]]
    severities = Counter(item["severity"] for item in report["findings"])
    return (report["status"].upper(), *details, severities["error"], severities["warning"])
