"""report.json for every host of a run, whether it was verified, failed, skipped or never reached."""

from __future__ import annotations

from ..checks import fleet
from ..common import Data
from ..findings import Finding, finding, reviewed

_NOT_RUN = finding(
    "not_run", "host", "The roll stopped before this host's turn.", "Repair the failed hosts, and run again."
)


def run_failure(result: Data) -> Finding:
    """From the result of the task that failed."""
    message = str(result.get("msg") or "A task failed.")
    if result.get("host_unreachable"):
        return finding("host_unreachable", "host", message, "Check that the host is up and that Ansible can log in.")
    return finding("run_failed", "host", message, "Correct the cause, and run again.")


def make_reports(outcomes: dict[str, Data]) -> list[Data]:
    """Each outcome may hold a `verdict`, the result of a task that ended in `failure`, and whether it was `skipped`."""
    verdicts = {host: outcome.get("verdict") or {} for host, outcome in outcomes.items()}
    odd = fleet.compare({host: verdict["summary"] for host, verdict in verdicts.items() if verdict.get("summary")})
    reports = []
    for host, outcome in outcomes.items():
        verdict, failure = verdicts[host], outcome.get("failure") or (verdicts[host].get("msg") and verdicts[host])
        found = [Finding(**item) for item in verdict.get("findings", [])] + reviewed(
            odd.get(host, []), verdict.get("waived", [])
        )
        if failure and not verdict.get("summary"):
            found = [run_failure(failure)]
        elif outcome.get("skipped"):
            found = [_NOT_RUN]
        elif not verdict.get("summary"):
            continue
        findings = [item.to_data() for item in reviewed(found, ())]
        reports.append(
            {
                "host": host,
                "status": _status(found),
                "findings": findings,
                "odd": [item.message for item in odd.get(host, [])],
                "summary": verdict.get("summary"),
            }
        )
    return reports


def _status(found: list[Finding]) -> str:
    names = {item.id for item in found}
    if any(item.severity == "error" for item in found):
        return "unreachable" if "host_unreachable" in names else "failed"
    return next((name for name in ("not_run", "deferred", "reboot_pending") if name in names), "passed")
