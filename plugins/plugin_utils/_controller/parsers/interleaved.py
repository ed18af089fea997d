"""NCCL's log and a program's own output share one stream, and each can land in the middle of the other's line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._gpufabric import limits
from .pasted import Line

_LONGEST_HOST = 64
# What follows the host's name: the process, the thread, the GPU, and for a warning the place in the source.
_IDS = r":\d{1,10}:\d{1,10} \[-?\d{1,3}\] (?:\S{1,80} ){0,2}?"
_START = re.compile(rf"({_IDS})?NCCL (INFO|WARN) ")
_NAME = re.compile(r"[\w.-]*")
_RANK_HOST = re.compile(r"#\s+Rank\s[^#]{1,80}? on\s+([\w.-]+)\s")


class Message(NamedTuple):
    host: str
    text: str
    is_warning: bool = False
    process: str = ""  # its id, where the line has one
    place: str = ""  # in NCCL's source


def separate(lines: list[Line]) -> Iterator[tuple[Line, bool, list[Message]]]:
    """Yield for each line what the program printed, whether NCCL broke into that, and NCCL's messages."""
    known = _known_hosts(lines)
    for line in lines:
        starts = list(_START.finditer(line.text)) if "NCCL " in line.text else []
        hosts = [_host_before(start, known) for start in starts]
        ends = [start.start() - len(host) for start, host in zip(starts, hosts)] + [len(line.text)]
        messages = [
            Message(
                host or line.source or "host",
                line.text[start.end() : end][: limits.LINE].strip(),
                is_warning=start[2] == "WARN",
                process=start[1].split(":")[1] if start[1] else "",
                place=(start[1] or "").partition("] ")[2].strip(),
            )
            for start, host, end in zip(starts, hosts, ends[1:])
        ]
        yield line._replace(text=line.text[: ends[0]]), bool(starts), messages


def program_lines(lines: list[Line], mendable: re.Pattern[str]) -> Iterator[Line]:
    """Yield the lines without NCCL's log. A line that NCCL tore is joined again, if its start matches `mendable`."""
    torn: dict[str, Line] = {}
    for line, is_torn, __ in separate(lines):
        if not line.text.strip():
            continue
        if head := torn.pop(line.source, None):
            line = head._replace(text=head.text + line.text)
        if len(line.text) > limits.LINE:
            yield line._replace(text=line.text[: limits.LINE])
        elif is_torn and mendable.match(line.text):
            torn[line.source] = line
        else:
            yield line
    yield from torn.values()


def _known_hosts(lines: list[Line]) -> set[str]:
    """Return the names that stand where nothing else can touch them."""
    hosts = set()
    for line in lines:
        head = line.text[: 4 * _LONGEST_HOST]
        if rank := _RANK_HOST.match(head):
            hosts.add(rank[1])
        elif (start := _START.search(head)) and _NAME.fullmatch(head[: start.start()]):
            hosts.add(head[: start.start()])
    return hosts - {""}


def _host_before(start: re.Match[str], known: set[str]) -> str:
    """Return the host's name that precedes one of NCCL's messages.

    The name may touch the program's last word, so the longest known one is preferred.
    """
    if not start[1]:
        return ""
    before = start.string[max(start.start() - _LONGEST_HOST, 0) : start.start()]
    word = re.split(r"[^\w.-]", before)[-1]
    endings = (word[position:] for position in range(len(word)))
    # Digits before an unknown name are the end of the program's number.
    return next((name for name in endings if name in known), word.lstrip("0123456789."))
