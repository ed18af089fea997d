"""Text as people paste it: with CRLF, colour codes, and a shell prompt above or below."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from ....module_utils._gpufabric.common import InputError

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07]*\x07")
_PROMPT = re.compile(r"(\(\S+\) )?(\[[^\]]*\]|\S*@\S*( \S+)? ?|\S*)[$#%>]( .*)?|```\w*")


class Line(NamedTuple):
    number: int
    text: str


def plain_text(tool: str, given: object) -> str:
    """From text, its lines, or a registered command."""
    if isinstance(given, Mapping) and "stdout" in given:
        given = given["stdout"]
    if isinstance(given, (list, tuple)):
        given = "\n".join(map(str, given))
    if not isinstance(given, str):
        raise InputError(f"Give the text that `{tool}` printed, not {type(given).__name__}.")
    return _ESCAPE.sub("", given).replace("\ufeff", "").replace("\xa0", " ").replace("\r\n", "\n")


class Pasted:
    def __init__(self, tool: str, given: object) -> None:
        self.tool = tool
        cleaned = plain_text(tool, given)
        numbered = (Line(number, text.strip()) for number, text in enumerate(cleaned.split("\n"), 1))
        self.lines = [line for line in numbered if line.text and not _PROMPT.fullmatch(line.text)]
        if not self.lines:
            raise InputError(f"The text is empty. Give all that `{tool}` printed.")

    def refuse(self, line: Line, problem: str) -> NoReturn:
        raise InputError(
            f"Line {line.number} ({line.text[:80]!r}) {problem}. Give all that `{self.tool}` printed, and nothing else."
        )

    def foreign(self, line: Line) -> NoReturn:
        self.refuse(line, f"is cut off or is not `{self.tool}` output")
