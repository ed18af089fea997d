"""report.json for every host of a run, whether it was verified, failed, skipped or never reached."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils._gpufabric.checks.selftest import NOTHING, as_earlier_failure
from ....module_utils._gpufabric.checks.tickets import with_ports
from ....module_utils._gpufabric.checks.verdict import Verdict
from ....module_utils._gpufabric.checks.waivers import apply_waivers, is_valid
from ....module_utils._gpufabric.common import VERSION, Data
from ....module_utils._gpufabric.findings import (
    SITE,
    VERIFY,
    Finding,
    by_cause,
    finding,
    subjects_in,
    with_warnings_as_errors,
)
from ..cabling import judge
from ..cabling.model import Cable
from . import fleet
from .cables import cables_of
from .changes import state_before
from .failures import run_failure
from .report import Report, summaries_of

_VOTING_SECONDS = 7 * 86400  # an older report says too little of how the fleet is now
_NOT_VERIFIED = finding("not_run", "host", "This run has not verified it.", f"Run {VERIFY} on it.")
_NOT_REACHED = finding(
    "not_run", "host", "The rolling update stopped before this host's turn.", "Repair the failed hosts, and run again."
)


class HostOutcome(NamedTuple):
    verdict: Verdict | None = None
    failure: Data | None = None  # the result of the task that failed
    skipped: bool = False  # the rolling update had stopped
    drain: str | None = None  # if the collection's drain stands, what the scheduler last said of the node


class Stamp(NamedTuple):
    run: str
    time: int


_NO_STAMP = Stamp("run", 0)


def make_reports(
    outcomes: dict[str, HostOutcome], earlier: Mapping[str, Report] | None = None, stamp: Stamp = _NO_STAMP
) -> list[Report]:
    """Return a report for each outcome. Recent reports of other hosts in `earlier` count as peers."""
    earlier = earlier or {}
    recent = [report for report in earlier.values() if stamp.time - report["time"] <= _VOTING_SECONDS]
    summaries = summaries_of([report for report in recent if report["host"] not in outcomes])
    verdicts = {host: outcome.verdict for host, outcome in outcomes.items() if outcome.verdict}
    summaries.update({host: verdict["summary"] for host, verdict in verdicts.items()})
    odd = fleet.compare(summaries, {host: _waived_losses(verdict) for host, verdict in verdicts.items()})
    miscabled = _miscabled(cables_of(summaries))
    duplicates = fleet.duplicate_addresses(summaries, verdicts)
    reports: list[Report] = []
    for host, outcome in outcomes.items():
        verdict, found = outcome.verdict, _own_findings(outcome)
        # A port that is slower than its host's other ports has a finding already.
        said = {(item.id, subject) for item in found for subject in subjects_in(item.subject)}
        against_peers = [
            item for item in odd.get(host, []) if not said >= {(item.id, name) for name in subjects_in(item.subject)}
        ]
        if verdict:
            added = [
                *against_peers,
                *miscabled[host],
                *duplicates.get(host, ()),
                *_unresolved_selftests(verdict, earlier.get(host)),
            ]
            added = apply_waivers(added, verdict["waived"], verdict["waivers"], host=host)
            found += with_warnings_as_errors(added) if verdict["strict"] else added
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
    """Return a report in place of a damaged one, so that its host is not taken for healthy."""
    (report,) = make_reports({host: HostOutcome()}, stamp=Stamp("", int(written)))
    report["findings"] = [finding("not_run", "host", f"Its last {problem}", f"Run {VERIFY} on it.").to_data()]
    return report


def _own_findings(outcome: HostOutcome) -> list[Finding]:
    found = [Finding.from_data(item) for item in outcome.verdict["findings"]] if outcome.verdict else []
    if outcome.failure:
        found.append(run_failure(outcome.failure))
    elif not outcome.verdict:
        found.append(_NOT_REACHED if outcome.skipped else _NOT_VERIFIED)
    if outcome.drain:
        message = (
            f"The collection drained this host and did not resume it, because the scheduler now says: {outcome.drain}."
        )
        found.append(
            finding(
                "left_drained",
                "host",
                message,
                "Deal with that reason, and resume the node yourself, as with `scontrol update NodeName=NAME"
                " State=RESUME`.",
            )
        )
    elif outcome.drain is not None:
        remedy = f"Run {SITE} on it again, which resumes it once it passes."
        found.append(
            finding("left_drained", "host", "The collection drained this host, and it is still out of service.", remedy)
        )
    return found


def _miscabled(cables: list[Cable]) -> dict[str, list[Finding]]:
    """Return the cabling faults by host. A swap between two hosts fails both."""
    found = defaultdict(list)
    for involved, item in judge.findings(cables, judge.find_moves(cables)):
        for host in {cable.host for cable in involved}:
            found[host].append(item)
    return found


def _waived_losses(verdict: Verdict) -> Counter[str]:
    """Count, by finding id, the GPUs and rails whose loss is waived. Each such waiver excuses one against the peers."""
    subjects = {(waiver["id"], waiver["subject"]) for waiver in verdict["waivers"] if is_valid(waiver)}
    return Counter(name for name, __ in subjects if name in ("gpu_missing", "rail_missing"))


def _unresolved_selftests(verdict: Verdict, earlier: Report | None) -> list[Finding]:
    """Return the last report's failed self-tests, for a host that keeps no record of them itself."""
    if earlier is None or verdict["selftest_recorded"]:
        return []
    retested = {item["subject"] for item in verdict["findings"] if item["id"] == "selftest_failed"}
    unproven = {rail["name"] for rail in verdict["summary"]["rails"] if rail["proven"] in (None, NOTHING)} - retested
    failed = [item for item in earlier["findings"] if (item["id"], item["severity"]) == ("selftest_failed", "error")]
    return [as_earlier_failure(Finding.from_data(item)) for item in failed if item["subject"] in unproven]


def _status(found: list[Finding]) -> str:
    names = {item.id for item in found}
    if any(item.severity == "error" for item in found):
        return "unreachable" if "host_unreachable" in names else "failed"
    for status in ("not_run", "deferred", "reboot_pending"):
        if status in names:
            return status
    return "passed"
