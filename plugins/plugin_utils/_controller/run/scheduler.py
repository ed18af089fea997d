"""The commands that take a host out of service and put it back."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.documents import to_document
from ..work.host import Host

_REASON = "gpufabric.rdma"


class _Record(TypedDict, total=False):
    method: str
    node: str


@dataclass(frozen=True)
class Commands:
    ask: list[str] | None
    drain: list[str]
    resume: list[str]
    # Patterns for what `ask` prints.
    known: str = ""
    out_of_service: str = "."
    still_ours: str = ""


@dataclass(frozen=True)
class Scheduler:
    node: str
    commands: Commands
    drained_by_us: bool
    record: str  # the text of the drain's record


def scheduler(host: Host) -> Scheduler | None:
    """Return the commands that drain and resume the host, or None if there is no drain to make or to undo."""
    settings = host.settings
    record = host.stored(paths.DRAIN_RECORD, _Record, "Delete it, and put the node back in service yourself.")
    # The collection's drain is undone the way that it was made.
    method = record.get("method") or settings.rdma_drain
    node = record.get("node") or host.node_name
    if method == "slurm":
        commands = _slurm(node)
    elif method == "kubernetes":
        commands = _kubernetes(node)
    elif method == "command" and settings.rdma_resume_command:
        shell = ["env", f"RDMA_NODE={node}", "sh", "-c"]
        drain = [*shell, settings.rdma_drain_command or "false"]
        commands = Commands(ask=None, drain=drain, resume=[*shell, settings.rdma_resume_command])
    else:
        return None
    return Scheduler(
        node, commands, paths.DRAIN_RECORD in host.facts["files"], to_document({"method": method, "node": node})
    )


def _slurm(node: str) -> Commands:
    return Commands(
        ask=["sinfo", "--noheader", "--all", "--Node", f"--nodes={node}", "--format=%T|%E"],
        drain=["scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={_REASON}"],
        resume=["scontrol", "update", f"NodeName={node}", "State=RESUME"],
        known=".",
        # sinfo shows `inval`, and `reboot` for an idle node, in place of `drained`.
        out_of_service=r"^(drain|down|fail|inval|reboot)",
        # Slurm itself adds to a reason after ` : `.
        still_ours=rf"^drain[^|]*\|{re.escape(_REASON)}( : .*)?(\n|$)",
    )


def _kubernetes(node: str) -> Commands:
    # A cordon, as `kubectl drain` would evict the jobs that we are waiting for.
    return Commands(
        ask=["kubectl", "get", "node", "--output=jsonpath={.spec.unschedulable}", "--", node],
        drain=["kubectl", "cordon", "--", node],
        resume=["kubectl", "uncordon", "--", node],
        out_of_service="true",
        still_ours="true",
    )
