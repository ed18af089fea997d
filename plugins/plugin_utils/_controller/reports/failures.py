"""What a failed task says: the failing program's own lines, and the command to type next."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.findings import Finding, finding

_LONGEST_DETAIL = 1500
# apt, dpkg, dnf and DKMS bury these in hundreds of lines. The lines that go on with one are indented.
_OWN_LINES = re.compile(r"^(?:E: |Error[:!]|dpkg: error|dpkg-deb: error).*(?:\n +\S.*)*", re.MULTILINE)
_MOST_OWN_LINES = 4


def failure_text(result: Data) -> str:
    """Return what a failed task says. For a loop, that is the first item that failed."""
    failed_items = [item for item in result.get("results") or [] if isinstance(item, dict) and item.get("failed")]
    failed = failed_items[0] if failed_items else result
    message = str(failed.get("msg") or "A task failed.").strip()
    printed = {key: str(failed.get(key) or "").replace("\r", "").strip() for key in ("stdout", "stderr")}
    if own := list(dict.fromkeys(_OWN_LINES.findall("\n".join(printed.values())))):
        return "\n".join(" ".join(lines.split())[:_LONGEST_DETAIL] for lines in own[:_MOST_OWN_LINES])
    if failed.get("cmd") and failed.get("rc"):
        # Only the program's name, as its arguments can hold a token.
        program = failed["cmd"][0] if isinstance(failed["cmd"], list) else str(failed["cmd"]).split()[0]
        message = f"`{program}` failed with status {failed['rc']}."
    lines = [message[-_LONGEST_DETAIL:] if "stdout" in failed else message]
    for detail in (failed.get("failures"), printed["stderr"] or printed["stdout"], failed.get("module_stderr")):
        text = str(detail or "").strip()[-_LONGEST_DETAIL:]
        if text not in lines[0]:
            lines.append(text)
    return "\n".join(lines)


def run_failure(result: Data) -> Finding:
    """Return the finding for the result of a task that failed."""
    message = failure_text(result)
    again = (
        f"run `{result['again']}` with this run's other options" if result.get("again") else "run the playbook again"
    )
    if result.get("host_unreachable"):
        remedy = f"Check that the host is up and that Ansible can log in, then {again}."
        return finding("host_unreachable", "host", message, remedy)
    return finding("run_failed", "host", message, f"Correct that, then {again}.")
