"""report.json for every host of a run, whether it was verified, failed, skipped or never reached."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from ....module_utils._gpufabric.checks.verdict import Verdict
from ....module_utils._gpufabric.checks.waivers import waived
from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.findings import Finding, finding, reviewed
from ..cabling import judge
from ..cabling.model import Cable
from . import fleet
from .cables import cables_of
from .report import Report

_NOT_RUN = finding(
    "not_run", "host", "The roll stopped before this host's turn.", "Repair the failed hosts, and run again."
)
_LONGEST_DETAIL = 1500


class Outcome(NamedTuple):
    verdict: Verdict | None = None
    failure: Data | None = None  # the result of the task that failed
    skipped: bool = False


def failure_text(result: Data) -> str:
    """What a failed task says, with what its command printed. Of a loop, the first item that failed speaks."""
    failed_items = [item for item in result.get("results") or [] if isinstance(item, dict) and item.get("failed")]
    failed = failed_items[0] if failed_items else result
    lines = [str(failed.get("msg") or "A task failed.").strip()]
    if "stdout" in failed:
        lines[0] = lines[0][-_LONGEST_DETAIL:]  # a package manager's message holds all of its output
    for key in ("failures", "stderr"):
        detail = str(failed.get(key) or "").strip()[-_LONGEST_DETAIL:]
        if detail not in lines[0]:
            lines.append(detail)
    return "\n".join(lines)


def run_failure(result: Data) -> Finding:
    """The finding for the result of a task that failed."""
    message = failure_text(result)
    if result.get("host_unreachable"):
        return finding("host_unreachable", "host", message, "Check that the host is up and that Ansible can log in.")
    return finding("run_failed", "host", message, "Correct the cause, and run again.")


def make_reports(outcomes: dict[str, Outcome]) -> list[Report]:
    summaries = {host: outcome.verdict["summary"] for host, outcome in outcomes.items() if outcome.verdict}
    odd, miscabled = fleet.compare(summaries), _miscabled(outcomes, cables_of(summaries))
    reports: list[Report] = []
    found: list[Finding]
    for host, (verdict, failure, skipped) in outcomes.items():
        against_peers = odd.get(host, [])
        if verdict:
            found = [Finding(**item) for item in verdict["findings"]] + _waived(against_peers, verdict)
            found += reviewed(miscabled[host], verdict["waived"])
        elif failure:
            found = [run_failure(failure)]
        elif skipped:
            found = [_NOT_RUN]
        else:
            continue
        reports.append(
            {
                "host": host,
                "status": _status(found),
                "findings": [item.to_data() for item in reviewed(found, ())],
                "odd": [item.message for item in against_peers],
                "summary": verdict["summary"] if verdict else None,
                "unchecked": verdict["unchecked"] if verdict else [],
            }
        )
    return reports


def _miscabled(outcomes: dict[str, Outcome], cables: list[Cable]) -> dict[str, list[Finding]]:
    """By host. A swap between two hosts fails both."""
    found = defaultdict(list)
    for involved, item in judge.findings(cables, judge.find_moves(cables)):
        for host in {cable.host for cable in involved}:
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
