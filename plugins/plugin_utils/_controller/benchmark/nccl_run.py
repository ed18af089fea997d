"""A finished NCCL run, judged by what it printed."""

from __future__ import annotations

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.findings import Finding, finding
from ..parsers import nccl_log, nccl_tests
from .nccl_diagnosis import Hcas, diagnose

_READ_ON = "Start with the other findings, then read the run's log."
_JOIN_THE_RANKS = "have the launcher join the ranks: srun may need --mpi=pmix in benchmark_launcher_arguments."


def judge_run(output: str, least_busbw: float, hcas: Hcas) -> tuple[float | None, list[Finding]]:
    """Return the largest message's bus bandwidth in GB/s, and what is wrong."""
    log = nccl_log.parse_if_any(output)
    found = list(diagnose(log, hcas)) if log else []
    try:
        run = nccl_tests.parse(output)[-1]
    except InputError as error:
        return None, [*found, _without_table(output, str(error))]
    fault = _failure(run, output) or _unused_fabric(run, log) or _too_slow(run, least_busbw)
    if log and not fault and hcas and not log["hcas"]:
        message = "The log does not list NCCL's ports, so they were not compared with the plan."
        found.append(finding("not_measured", "NCCL", message, "See whether the start of the log was lost."))
    return run["busbw"], [*found, fault] if fault else found


def _without_table(output: str, problem: str) -> Finding:
    if "An error occurred in MPI_Init" in output:
        remedy = f"Read the start of the run's log, and {_JOIN_THE_RANKS}"
        return _failed("MPI could not start, so the fabric carried nothing.", remedy)
    if problem.startswith("Line "):
        return _failed(f"Its output cannot be read. {problem}", f"If there are several tables, {_JOIN_THE_RANKS}")
    if "# Avg bus bandwidth" in output:
        remedy = "Keep more of the log: for a pod, raise the kubelet's containerLogMaxSize."
        return _failed("It finished, but the start of its output is lost.", remedy)
    return _unfinished(output)


def _failure(run: nccl_tests.Run, output: str) -> Finding | None:
    if not run["complete"] or run["busbw"] is None:
        return _unfinished(output)
    return _failed(f"{run['wrong']} values arrived wrong.", _READ_ON) if run["wrong"] else None


def _unused_fabric(run: nccl_tests.Run, log: nccl_log.Log | None) -> Finding | None:
    if log and log["channels"]:
        return None
    if len(run["hosts"]) == 1:
        message = f"Every rank ran on {run['hosts'][0]}, so the fabric carried nothing."
        return _failed(message, f"Build nccl-tests with MPI=1, and {_JOIN_THE_RANKS}")
    if log is None:
        message = "NCCL logged nothing, so it is not known that the fabric carried anything."
        return _failed(message, "Have the launcher pass NCCL_DEBUG and NCCL_DEBUG_FILE on to the ranks.")
    message = "The log shows no network channel, so the fabric carried nothing. NVLink can join the hosts of one rack."
    return _failed(message, "Have the launcher pass NCCL_MNNVL_ENABLE=0 on to the ranks.")


def _too_slow(run: nccl_tests.Run, least: float) -> Finding | None:
    if (run["busbw"] or 0) >= least:
        return None
    return _failed(
        f"Its bus bandwidth at {run['largest_bytes']} bytes is {run['busbw']:g} GB/s, under {least:g}.", _READ_ON
    )


def _unfinished(output: str) -> Finding:
    return _failed(f"It did not finish, and ended with: {output.strip()[-400:]}", _READ_ON)


def _failed(message: str, remedy: str) -> Finding:
    return finding("nccl_test_failed", "nccl-tests", message, remedy)
