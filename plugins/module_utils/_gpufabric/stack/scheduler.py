"""The commands that take a host out of service and put it back."""

from __future__ import annotations

from .. import paths
from ..common import Data, to_document
from .step import Host

_REASON = "gpufabric.rdma"


def node_name(host: Host) -> str:
    return host.settings.rdma_drain_node or (host.facts["hostname"] or "").partition(".")[0]


def scheduler(host: Host) -> Data:
    """`known`, `out_of_service` and `still_ours` are patterns for what `ask` prints. Empty if nothing is to do."""
    settings, record = host.settings, host.claim(paths.DRAIN_RECORD)
    # A drain of ours is undone the way that it was made.
    method = record.get("method") or settings.rdma_drain
    node = record.get("node") or node_name(host)
    if method is None or (method == "command" and not settings.rdma_resume_command):
        return {}
    commands: dict[str, Data] = {
        "slurm": {
            "ask": ["sinfo", "--noheader", "--all", "--Node", f"--nodes={node}", "--format=%T|%E"],
            "known": ".",
            "out_of_service": r"^(drain|down|fail)",
            "still_ours": rf"^drain[^|]*\|{_REASON}",
            "drain": ["scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={_REASON}"],
            "resume": ["scontrol", "update", f"NodeName={node}", "State=RESUME"],
        },
        # A cordon, as `kubectl drain` would evict the jobs that we are waiting for.
        "kubernetes": {
            "ask": ["kubectl", "get", "node", "--output=jsonpath={.spec.unschedulable}", "--", node],
            "out_of_service": "true",
            "still_ours": "true",
            "drain": ["kubectl", "cordon", "--", node],
            "resume": ["kubectl", "uncordon", "--", node],
        },
        "command": {
            "ask": None,
            "out_of_service": ".",
            "still_ours": "",
            "drain": ["sh", "-c", settings.rdma_drain_command],
            "resume": ["sh", "-c", settings.rdma_resume_command],
        },
    }
    return {
        "known": "",
        **commands[method],
        "node": node,
        "drained_by_us": bool(record),
        "record_path": paths.DRAIN_RECORD,
        "record": to_document({"method": method, "node": node}),
    }
