"""Runs a round's commands side by side on a host, and leaves none running."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

_AT_ONCE = 64
_GRACE_SECONDS = 5


class _OptionalInvocation(TypedDict, total=False):
    otherwise: list[str]  # a command to run if the first fails
    again_while: str  # a failure that prints this is tried again


class Invocation(_OptionalInvocation):
    argv: list[str]


class _OptionalProcessResult(TypedDict, total=False):
    otherwise_rc: int | None


class ProcessResult(_OptionalProcessResult):
    rc: int | None
    output: str


def run_all(invocations: list[Invocation], seconds: float) -> list[ProcessResult]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(lambda invocation: _run_one(invocation, seconds), invocations))


def longest(count: int, seconds: float) -> float:
    """Return how long `run_all` can take for that many invocations, each with its `otherwise`."""
    return math.ceil(count / _AT_ONCE) * 2 * (seconds + 2 * _GRACE_SECONDS)


def _run_one(invocation: Invocation, seconds: float) -> ProcessResult:
    deadline = time.monotonic() + seconds
    result = _run(invocation["argv"], seconds)
    while (
        result["rc"]
        and invocation.get("again_while")
        and invocation["again_while"] in result["output"]
        and time.monotonic() + 2 < deadline
    ):
        time.sleep(0.5)
        result = _run(invocation["argv"], deadline - time.monotonic())
    if result["rc"] and invocation.get("otherwise"):
        result["otherwise_rc"] = _run(invocation["otherwise"], seconds)["rc"]
    return result


def _run(argv: list[str], seconds: float) -> ProcessResult:
    # Under `timeout`, so that the limit holds even if this process is killed.
    limited = ["timeout", f"--kill-after={_GRACE_SECONDS}", f"{max(seconds, 0.1):.1f}", *argv]
    environment = {**os.environ, "LC_ALL": "C"}
    with subprocess.Popen(
        limited,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            output, __ = process.communicate(timeout=seconds + 2 * _GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            output = b"It left processes behind that held its output open."
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return {"rc": process.returncode, "output": output.decode(errors="replace")}
