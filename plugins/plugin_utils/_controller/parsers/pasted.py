"""Text as people paste it: with CRLF, colour codes, shell prompts, and a launcher's prefix on each line."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from ....module_utils._gpufabric import limits
from ....module_utils._gpufabric.common import InputError

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*\x07|\x1b\(B")
_PROMPT = re.compile(
    r"""(\(\S+\)\ )? (\[[^\]]*\] | [^\s@]*@\S*(\ \S+)?\ ? | \S*) [$\#%>] (\ .*)?
    | (\(\S+\)\ )? (\S+\ )? [\u279c\u276f] (\ .*)?  # zsh's themes
    | ```\w*
    | \[sudo\]\ password\ for\ .* | sudo:\ unable\ to\ resolve\ host\ .*
    | \S+\ \|\ (CHANGED|SUCCESS|FAILED)\ \|\ rc=-?\d+\ >>  # Ansible's ad hoc commands
    | --\ (Logs\ begin|Journal\ begins)\ at\ .*""",
    re.VERBOSE,
)
_TIME = r"\d{4}-\d\d-\d\dT[\d:.,]+"
_ZONE = r"[+-]\d\d:?\d\d"
# One line may have several. What a group holds tells who printed the line.
_PREFIX = re.compile(
    rf"""(?:\[[^\]\n]{{1,40}}\])? \[([\w.@-]+,\d+)\]<std(?:out|err)>:  # mpirun --tag-output
    | \ {{0,5}}(\d+):(?:\ |$)  # srun --label
    | \[(\d{{1,7}})\](?:\ (?!\s*")|$)  # mpiexec -l, but not a port in the output of ibnetdiscover
    | (?:{_TIME}{_ZONE} | [A-Z][a-z]{{2}}\ [\ \d]\d\ [\d:.]{{8,15}}) \ (\S+\ [^\s:]+):(?:\ |$)  # the journal
    | \[(pod/[^\]\s]+)\](?:\ |$)  # kubectl logs --prefix
    | {_TIME}(?:Z|{_ZONE}) (?:\ std(?:out|err)\ [FP])? (?:\ |$)  # kubectl logs --timestamps
    | \[((?:default|rank)\d+)\]:  # torchrun""",
    re.VERBOSE,
)
_HOST_LABEL = re.compile(r"(\w[\w.-]*):(?: |$)")  # pdsh and clush
_QUOTED = re.compile(r'\s*".*",?\s*')
_MOST_PREFIXES = 4


class Line(NamedTuple):
    number: int
    text: str
    source: str = ""  # the rank, pod or host that its prefix names


def read_lines(tool: str, given: object) -> list[Line]:
    """Return the lines that are not blank, each without its prefix. Takes text, its lines, or a registered command."""
    lines = [
        _without_prefixes(Line(number, text))
        for number, whole in enumerate(plain_text(tool, given).split("\n"), 1)
        for text in whole.split("\r")
        if text.strip()
    ]
    # A tool's own `Key: value` looks like a host's label, but is never on most lines.
    if 2 * sum(bool(_HOST_LABEL.match(line.text)) for line in lines) > len(lines):
        lines = [_without_prefixes(_without(_HOST_LABEL.match(line.text), line)) for line in lines]
    return [line for line in lines if line.text.strip()]


def refuse(tool: str, line: Line, problem: str, remedy: str = "") -> NoReturn:
    remedy = remedy or f"Give all that `{tool}` printed, and nothing else."
    raise InputError(f"Line {line.number} ({line.text.strip()[:80]!r}) {problem}. {remedy}")


class Pasted:
    """What one run of a tool printed on one host."""

    def __init__(self, tool: str, given: object) -> None:
        self.tool = tool
        self.lines: list[Line] = []
        for line in read_lines(tool, given):
            if len(line.text) > limits.LINE:
                self.refuse(line, f"is longer than {limits.LINE} characters")
            if not _PROMPT.fullmatch(line.text.strip()):
                self.lines.append(line._replace(text=line.text.strip()))
        if not self.lines:
            raise InputError(f"The text is not from `{tool}`: it is empty, or only prompts. Give all that it printed.")
        labelled = [line for line in self.lines if line.source]
        for line in labelled:
            if line.source != labelled[0].source:
                problem = f"is from {line.source}, and the lines before it are from {labelled[0].source}"
                refuse(tool, line, problem, "Give the output of one host at a time.")

    def refuse(self, line: Line, problem: str) -> NoReturn:
        refuse(self.tool, line, problem)

    def foreign(self, line: Line) -> NoReturn:
        self.refuse(line, f"is cut off or is not `{self.tool}` output")

    def repeated(self, line: Line, what: str) -> NoReturn:
        refuse(self.tool, line, f"has {what} for the second time", "Give the output of one run at a time.")


def plain_text(tool: str, given: object) -> str:
    if isinstance(given, Mapping) and "stdout" in given:
        given = given["stdout"]
    if isinstance(given, (list, tuple)) and all(isinstance(line, str) for line in given):
        given = "\n".join(given)
    if not isinstance(given, str):
        raise InputError(f"Give the text that `{tool}` printed, not {type(given).__name__}.")
    limits.require_size(len(given), limits.PASTED_TEXT, "The text")
    if "\0" in given[:4]:
        raise InputError("Line 1 has a zero byte, as text in UTF-16 has. Save it as UTF-8.")
    in_json = sum(len(line) for line in given.split("\n") if "\\n" in line or _QUOTED.fullmatch(line))
    if 2 * in_json > len(given):
        raise InputError(
            "The text was copied from JSON, such as Ansible's output: its lines are in quotes, or end in \\n as two"
            " characters. Give the registered result itself, or the text that the program printed."
        )
    return _ESCAPE.sub("", given).replace("\ufeff", "").replace("\xa0", " ")


def _without_prefixes(line: Line) -> Line:
    for __ in range(_MOST_PREFIXES):
        prefix = _PREFIX.match(line.text)
        if prefix is None:
            break
        line = _without(prefix, line)
    return line


def _without(prefix: re.Match[str] | None, line: Line) -> Line:
    if prefix is None:
        return line
    return Line(line.number, line.text[prefix.end() :], " ".join(filter(None, [line.source, *prefix.groups()])))
