"""report.json for every host of a run, whether it was verified, failed, skipped or never reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils._gpufabric.checks.tickets import with_ports
from ....module_utils._gpufabric.checks.verdict import Verdict
from ....module_utils._gpufabric.checks.waivers import waived
from ....module_utils._gpufabric.common import VERSION, Data
from ....module_utils._gpufabric.findings import Finding, by_cause, finding, reviewed
from ..cabling import judge
from ..cabling.model import Cable
from . import fleet
from .cables import cables_of
from .changes import state_before
from .failures import run_failure
from .report import Report, summaries_of

_NOT_VERIFIED = finding("not_run", "host", "This run has not verified it.", "Run verify on it.")
_NOT_REACHED = finding(
    "not_run", "host", "The roll stopped before this host's turn.", "Repair the failed hosts, and run again."
)


class Outcome(NamedTuple):
    verdict: Verdict | None = None
    failure: Data | None = None  # the result of the task that failed
    skipped: bool = False  # the roll had stopped
    drain: str | None = None  # if our drain of it stands, what the scheduler last said of the node


class Stamp(NamedTuple):
    run: str
    time: int


_NO_STAMP = Stamp("run", 0)


def make_reports(
    outcomes: dict[str, Outcome], earlier: Mapping[str, Report] | None = None, stamp: Stamp = _NO_STAMP
) -> list[Report]:
    """One for each outcome. `earlier` has the stored reports: those of other hosts count as peers."""
    earlier = earlier or {}
    summaries = summaries_of([report for host, report in earlier.items() if host not in outcomes])
    summaries.update({host: outcome.verdict["summary"] for host, outcome in outcomes.items() if outcome.verdict})
    odd, miscabled = fleet.compare(summaries), _miscabled(outcomes, cables_of(summaries))
    reports: list[Report] = []
    for host, outcome in outcomes.items():
        verdict, against_peers = outcome.verdict, odd.get(host, [])
        found = _own_findings(outcome)
        if verdict:
            found += _waived(against_peers, verdict) + reviewed(miscabled[host], verdict["waived"])
        previous = state_before(earlier.get(host), stamp.run)
        findings = by_cause(item.to_data() for item in dict.fromkeys(found))
        rails = verdict["summary"]["rails"] if verdict else []
        reports.append(
            {
                "host": host,
                "status": _status(found),
                "findings": with_ports(findings, host, rails, previous["switch_ports"] if previous else {}),
                "odd": [item.message for item in against_peers],
                "summary": verdict["summary"] if verdict else None,
                "unchecked": verdict["unchecked"] if verdict else [],
                "version": VERSION,
                "time": stamp.time,
                "run": stamp.run,
                "previous": previous,
            }
        )
    return reports


def unreadable_report(host: str, problem: str, written: float) -> Report:
    """In place of a stored one that is damaged, so that its host is not taken for healthy."""
    (report,) = make_reports({host: Outcome()}, stamp=Stamp("", int(written)))
    report["findings"] = [finding("not_run", "host", f"Its last {problem}", "Run verify on it.").to_data()]
    return report


def _own_findings(outcome: Outcome) -> list[Finding]:
    found = [Finding.from_data(item) for item in outcome.verdict["findings"]] if outcome.verdict else []
    if outcome.failure:
        found.append(run_failure(outcome.failure))
    elif not outcome.verdict:
        found.append(_NOT_REACHED if outcome.skipped else _NOT_VERIFIED)
    if outcome.drain:
        message = f"We drained it, and did not resume it, as the scheduler now says: {outcome.drain}."
        found.append(finding("left_drained", "host", message, "See to that reason, and resume the node yourself."))
    elif outcome.drain is not None:
        remedy = "Run site on it again, which resumes it once it passes."
        found.append(finding("left_drained", "host", "We drained it, and it is still out of service.", remedy))
    return found


def _miscabled(outcomes: dict[str, Outcome], cables: list[Cable]) -> dict[str, list[Finding]]:
    """By host. A swap between two hosts fails both."""
    found = defaultdict(list)
    for involved, item in judge.findings(cables, judge.find_moves(cables)):
        for host in {cable.host for cable in involved} & outcomes.keys():
            verdict = outcomes[host].verdict
            waivers = {
                each["subject"]: each for each in (verdict["waivers"] if verdict else []) if each["id"] == item.id
            }
            own = [cable.device for cable in involved if cable.host == host]
            found[host].append(waived(item, waivers[own[0]]) if waivers.keys() >= set(own) else item)
    return found


def _waived(against_peers: list[Finding], verdict: Verdict) -> list[Finding]:
    """A fault that is waived on a port or GPU makes its host odd as well."""
    waivers = {waiver["id"]: waiver for waiver in verdict["waivers"]}
    found = [waived(item, waivers[item.id]) if item.id in waivers else item for item in against_peers]
    return reviewed(found, verdict["waived"])


def _status(found: list[Finding]) -> str:
    names = {item.id for item in found}
    if any(item.severity == "error" for item in found):
        return "unreachable" if "host_unreachable" in names else "failed"
    for status in ("not_run", "deferred", "reboot_pending"):
        if status in names:
            return status
    return "passed"
