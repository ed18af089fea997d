"""Tests the rails side by side, each in a process of its own, as a driver can hang or crash its caller."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import tempfile
import time
from typing import IO, NoReturn

from ..probe.host import probe
from ..settings.variables import Settings
from ..state.jobs import busy_with
from .model import Attempt, Result, SelftestOutcome, Target
from .transfer import try_methods

SECONDS = 90


def run_unless_busy(targets: list[Target], settings: Settings) -> SelftestOutcome:
    if jobs := busy_with(probe(gpu_health=False, login_shell=False), settings):
        return {"skipped": f"the host is busy: {jobs}", "results": []}
    return {"skipped": None, "results": run(targets)}


def run(targets: list[Target], seconds: float = SECONDS) -> list[Result]:
    """Test the targets, each in a process of its own.

    The rails of one GPU take turns, as an exclusive compute mode admits one process.
    """
    gpus = [target["gpu"] for target in targets]
    turns = [gpus[:position].count(gpu) if gpu else 0 for position, gpu in enumerate(gpus)]
    results: dict[int, Result] = {}
    for turn in sorted(set(turns)):
        positions = [position for position, own in enumerate(turns) if own == turn]
        results.update(zip(positions, _run_at_once([targets[position] for position in positions], seconds)))
    return [results[position] for position in sorted(results)]


def _run_at_once(targets: list[Target], seconds: float) -> list[Result]:
    deadline = time.monotonic() + seconds
    with contextlib.ExitStack() as cleanup:
        logs = [cleanup.enter_context(tempfile.TemporaryFile("w+")) for __ in targets]
        children = [_start(target, log, seconds) for target, log in zip(targets, logs)]
        ends = [_wait(child, deadline) for child in children]
        return [_result(*parts) for parts in zip(targets, logs, ends)]


def _start(target: Target, log: IO[str], seconds: float) -> int:
    """Fork a test's process, because neither Ansible's module nor the zipped command can simply be run again."""
    child = os.fork()
    if child == 0:
        _child(target, log, seconds)
    return child


def _child(target: Target, log: IO[str], seconds: float) -> NoReturn:
    def note(entry: str | Attempt) -> None:
        print(json.dumps(entry), file=log, flush=True)

    status = 1
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(seconds) + 5)  # in case the parent is killed
        # One that is stuck in a driver must not hold the caller's output open.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        for attempt in try_methods(target, note):
            note(attempt)
        status = 0
    finally:
        os._exit(status)


def _wait(child: int, deadline: float) -> str | None:
    """Return what went wrong with the process, if anything."""
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended and os.WIFSIGNALED(status):
            return f"it crashed with {signal.Signals(os.WTERMSIG(status)).name}"
        if ended:
            return f"it ended with status {os.WEXITSTATUS(status)}" if status else None
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)  # with no wait, as one that is stuck in a driver does not die
            return "it did not return in time"
        time.sleep(0.02)


def _result(target: Target, log: IO[str], end: str | None) -> Result:
    log.seek(0)
    entries = [json.loads(line) for line in log if line.endswith("\n")]
    attempts: list[Attempt] = [entry for entry in entries if not isinstance(entry, str)]
    calls = [entry for entry in entries if isinstance(entry, str)]
    if end and len(attempts) < len(target["methods"]):
        method, call = target["methods"][len(attempts)], calls[-1] if calls else "the start"
        attempts.append({"method": method, "failure": {"call": call, "error": end, "is_lack": False}})
    return {"rail": f"{target['device']}:{target['port']}", "gpu": target["gpu"], "attempts": attempts}
