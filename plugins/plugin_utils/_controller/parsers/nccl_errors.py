"""Which lines of a job's output say that the job failed."""

from __future__ import annotations

import re
from typing import TypedDict

from ....module_utils._gpufabric import limits
from .interleaved import Message
from .pasted import Line

# These end a connection, whatever the log says afterwards.
_FATAL = re.compile(r"Got completion|async fatal event")
# NCCL and RCCL continue after these warnings. A port's events have a finding of their own.
_HARMLESS = re.compile(
    r"""retrying | \bignor(ed|ing)\b | defaulting\ to | \binstead\b(?!\ of) | not\ using\ it | fall(ing|s)?\ ?back
    | async\ (\w+\ )?event | Unable\ to\ open\ device | P2P\ is\ disabled\ between
    | kernel\ command\ line | NUMA\ auto\ balancing | HSA_\w+ | MSCCL | Could\ not\ (open|read|find)\ .*(lib|/proc/)""",
    re.VERBOSE | re.IGNORECASE,
)
_INITIALISED = re.compile(r"Init COMPLETE|Using network")
# What launchers, PyTorch and nccl-tests print when a rank dies, which NCCL itself may not log.
_DEATH = re.compile(
    r"""Watchdog\ caught | DistBackendError | ChildFailedError | \bnccl(System|Internal|Remote|UnhandledCuda)Error\b
    | \bncclInvalid(Usage|Argument)\b | NCCL\ error | Test\ (NCCL|CUDA|HIP)\ failure | CUDA\ (error|out\ of\ memory)
    | Segmentation\ fault | Bus\ error | core\ dumped | exited\ on\ signal | Caught\ signal | oom[-_]kill
    | ^srun:\ error:\ .*(Exited|Killed|Aborted|Terminated) | CANCELLED\ AT | exited\ with\ non-zero\ status""",
    re.VERBOSE,
)


class Error(TypedDict):
    host: str
    place: str  # in NCCL's source, such as transport/nvls.cc:158, where the line has it
    text: str


def from_nccl(messages: list[Message]) -> list[Error]:
    """Return the errors in NCCL's own log.

    A warning is an error, unless it is known to be harmless or its process went on to finish initialising.
    """
    went_on = {
        (message.host, message.process): position
        for position, message in enumerate(messages)
        if _INITIALISED.search(message.text)
    }
    return [
        {"host": message.host, "place": message.place, "text": message.text}
        for position, message in enumerate(messages)
        if _FATAL.search(message.text)
        or (
            message.is_warning
            and not _HARMLESS.search(message.text)
            and position > went_on.get((message.host, message.process), -1)
        )
    ]


def from_program(lines: list[Line]) -> list[Error]:
    """Return the errors that the program printed.

    `lines` hold what the program and its launcher printed, without NCCL's log.
    """
    deaths = [line for line in lines if _DEATH.search(line.text[: limits.LINE])]
    return [{"host": line.source or "job", "place": "", "text": line.text[: limits.LINE].strip()} for line in deaths]
