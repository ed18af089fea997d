"""A finished NCCL run, judged by what it printed."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Union

from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.findings import Finding, finding
from ..parsers import nccl_log, nccl_tests

Hcas = Union[list[str], Mapping[str, list[str]], None]


class Cause(NamedTuple):
    pattern: str
    message: str
    remedy: str


_FLUSHED = Cause(
    r"(error |status=(\w+\()?)5\b", "Work was flushed after an earlier error.", "Look for it in the peers' logs."
)
# The first that matches counts. NCCL's own HINT lines fall through into each other, so they are not used.
_CAUSES = [
    Cause(
        r"(error |status=(\w+\()?)12\b",
        "Retries ran out: there is no path to the peer, or the timeout is too short.",
        "Check the GID, routes and planes with the benchmark playbook.",
    ),
    Cause(
        r"(error |status=(\w+\()?)4\b",
        "A local protection error, usually from ACS.",
        "Look for acs_enabled in verify, and confirm with NCCL_NET_GDR_LEVEL=0.",
    ),
    _FLUSHED,
    Cause(r"ibv_modify_qp .*Invalid argument", "The GID index is wrong.", "Leave nccl_ib_gid_index at auto."),
    Cause(
        r"ibv_modify_qp .*timed out",
        "The peer cannot be reached, often across rails.",
        "Check routes and NCCL_CROSS_NIC.",
    ),
    Cause(r"ibv_modify_qp .*No such device", "The GID is in another network namespace.", "Pin no GID index in a pod."),
    Cause(
        r"ibv_(reg|create_cq).*Cannot allocate memory", "Locked memory is limited.", "Lift memlock where the job runs."
    ),
    Cause(r"", "The log does not tell the cause.", "Run verify on the host, and read `dmesg`."),
]
_JOIN_THE_RANKS = "have the launcher join the ranks: srun may need --mpi=pmix in benchmark_launcher_arguments."


def diagnose(log: nccl_log.Log, hcas: Hcas = None) -> Iterator[Finding]:
    """`hcas` are the planned ports, for all hosts or by the name that each has in the log."""
    if "Socket" in log["networks"]:
        remedy = "Check NCCL_IB_HCA, and that the job sees /dev/infiniband and libibverbs."
        yield finding("nccl_tcp_fallback", "NCCL", "NCCL fell back to TCP.", remedy)
    elif log["gpudirect_channels"] < log["channels"]:
        message = f"Only {log['gpudirect_channels']} of {log['channels']} network channels use GPUDirect."
        yield finding("gpudirect_unused", "NCCL", message, "Run verify, and check nccl_net_gdr_level.")
    for host, used in log["hcas"].items():
        planned = hcas.get(host) if isinstance(hcas, Mapping) else hcas
        wanted = {name if ":" in name else f"{name}:1" for name in planned or []}
        if planned and wanted != set(used):
            message = f"NCCL used {listed(used) or 'no port'}, and the plan has {listed(sorted(wanted))}."
            yield finding("nccl_hca_mismatch", host, message, "Check that the job sees nccl.conf, and no override.")
    for gid in log["gids"]:
        if ipaddress.ip_address(gid["address"]).is_link_local:
            message = f"NCCL used the link-local GID at index {gid['index']}, which crosses no router."
            yield finding("gid_link_local", gid["address"], message, "Give the rail an address.")
    if len(log["mtus"]) > 1:
        message = f"Queue pairs have the MTUs {listed(log['mtus'])}."
        yield finding("mtu_mismatch", "NCCL", message, "Give every rail the same MTU.")
    if log["errors"]:
        # Flushes follow the error that matters.
        others = [error for error in log["errors"] if _cause(error["text"]) is not _FLUSHED]
        error = (others or log["errors"])[0]
        cause = _cause(error["text"])
        yield finding("nccl_error", error["host"], f"{cause.message} NCCL said: {error['text'][:300]}", cause.remedy)


def judge_run(output: str, least_busbw: float, hcas: Hcas) -> tuple[float | None, list[Finding]]:
    """The largest message's bus bandwidth in GB/s, and what is wrong."""
    found = list(diagnose(nccl_log.parse(output), hcas)) if nccl_log.has_lines(output) else []
    try:
        run = nccl_tests.parse(output)[-1]
    except InputError:
        run = nccl_tests.empty_run(None, [])
    remedy = "Start with the other findings, then read the run's log."
    if not run["complete"] and "An error occurred in MPI_Init" in output:
        fault = "MPI could not start, so the fabric carried nothing."
        remedy = f"Read the start of the run's log, and {_JOIN_THE_RANKS}"
    elif not run["complete"] or run["busbw"] is None:
        fault = f"It did not finish, and ended with: {output.strip()[-400:]}"
    elif run["wrong"]:
        fault = f"{run['wrong']} values arrived wrong."
    elif len(run["hosts"]) == 1:
        fault = f"Every rank ran on {run['hosts'][0]}, so the fabric carried nothing."
        remedy = f"Build nccl-tests with MPI=1, and {_JOIN_THE_RANKS}"
    elif run["busbw"] < least_busbw:
        fault = f"Its bus bandwidth at {run['largest_bytes']} bytes is {run['busbw']:g} GB/s, under {least_busbw:g}."
    else:
        return run["busbw"], found
    return run["busbw"], [*found, finding("nccl_test_failed", "nccl-tests", fault, remedy)]


def _cause(text: str) -> Cause:
    return next(cause for cause in _CAUSES if re.search(cause.pattern, text))
