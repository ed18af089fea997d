"""Recognises an NCCL log whose lines were wrapped or cut at a terminal's width."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import InputError

_MESSAGE = re.compile(r"NCCL (?:INFO|WARN) ([^\s\d]*)")
# The lines from whose end a finding follows.
_DECISIVE = re.compile(r"NCCL INFO (Channel \d+/|Using net|NET/\w+ ?: (Using[^;]*$|GPU Direct))")


def require_whole_lines(text: str) -> None:
    """Refuse a log whose lines a terminal has wrapped or cut.

    A line that has lost its end can say the opposite, as a channel without its `/GDRDMA` does.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    width = max(map(len, lines), default=0)
    kinds_at_margin, is_decisive = set(), False
    for line, following in zip(lines, [*lines[1:], ""]):
        message = _MESSAGE.search(line)
        if message is None:
            continue
        rest = "" if "NCCL " in following or following.startswith("#") else "".join(following.split()[:1])
        if len(line) == width or (rest and len(line) + 1 + len(rest) > width):
            kinds_at_margin.add(message[1])
            is_decisive |= bool(_DECISIVE.search(line))
        is_channel_split = rest and "/GDRDMA" not in line and "/GDRDMA" in line + following
        # Lines of several kinds seldom end at one column, unless that is a margin.
        if (is_decisive and len(kinds_at_margin) > 1) or is_channel_split:
            raise InputError(
                f"The log's lines are wrapped or cut at {width} columns, as when they are copied from a terminal."
                " Give the log file itself."
            )
