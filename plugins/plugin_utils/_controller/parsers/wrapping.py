"""Recognises an NCCL log whose lines were wrapped or cut at a terminal's width."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import InputError

_MESSAGE = re.compile(r"NCCL (?:INFO|WARN) ([^\s\d]*)")


def require_whole_lines(text: str) -> None:
    """A line that has lost its end can say the opposite, as a channel without its `/GDRDMA` does."""
    lines = [line for line in text.splitlines() if line.strip()]
    width = max(map(len, lines), default=0)
    kinds_at_margin = set()
    for line, following in zip(lines, [*lines[1:], ""]):
        message = _MESSAGE.search(line)
        if message is None:
            continue
        rest = "" if "NCCL " in following or following.startswith("#") else "".join(following.split()[:1])
        if len(line) == width or (rest and len(line) + 1 + len(rest) > width):
            kinds_at_margin.add(message[1])
        is_channel_split = rest and "/GDRDMA" not in line and "/GDRDMA" in line + following
        # The longest lines of a whole log are of one kind. Those of several kinds end together only at a margin.
        if len(kinds_at_margin) > 1 or is_channel_split:
            raise InputError(
                f"The log's lines are wrapped or cut at {width} columns, as when they are copied from a terminal."
                " Give the log file itself."
            )
