"""What has changed on a host since the run before."""

from __future__ import annotations

from ....module_utils._gpufabric.checks.tickets import switch_port
from ....module_utils._gpufabric.common import listed, truncated_list
from .report import Report, State, rails_of

_SHOWN = 4


def state_before(earlier: Report | None, run: str) -> State | None:
    """Return the host's state in the last earlier run that reached it.

    A run can write a host's report several times, and one that did not reach the host learnt nothing.
    """
    if earlier is None:
        return None
    return earlier["previous"] if earlier["run"] == run or earlier["status"] == "not_run" else _state(earlier)


def changes(report: Report) -> list[str]:
    before, now = report["previous"], _state(report)
    if before is None or report["status"] == "not_run":
        return []
    said = []
    if before["status"] != now["status"]:
        said.append(f"{before['status']} to {now['status']}".replace("_", " "))
    if new := [fault for fault in now["faults"] if fault not in before["faults"]]:
        said.append(f"new: {truncated_list(new, _SHOWN)}")
    # Of a host that was not read, it is not known what is gone.
    if report["summary"] and (gone := [fault for fault in before["faults"] if fault not in now["faults"]]):
        said.append(f"gone: {truncated_list(gone, _SHOWN)}")
    for what, version in now["versions"].items():
        if before["versions"].get(what, version) != version:
            said.append(f"{what} {before['versions'][what]} to {version}")
    return said


def _state(report: Report) -> State:
    summary, before, rails = report["summary"], report["previous"], rails_of(report)
    versions = {
        "driver": summary["driver"] if summary else None,
        "OFED": summary["ofed"] if summary else None,
        "NIC firmware": listed(sorted({rail["firmware"] for rail in rails if rail["firmware"]})),
    }
    seen = {rail["name"]: port for rail in rails if (port := switch_port(rail))}
    return {
        "time": report["time"],
        "status": report["status"],
        "faults": [
            item["id"] if item["subject"] in ("host", report["host"]) else f"{item['id']} ({item['subject']})"
            for item in report["findings"]
            if item["severity"] != "info"
        ],
        "versions": {what: version for what, version in versions.items() if version},
        "switch_ports": {**(before["switch_ports"] if before else {}), **seen},
    }
