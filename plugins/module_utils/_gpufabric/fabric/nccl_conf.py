"""The text of nccl.conf: one block that we own, then every line that we do not."""

from __future__ import annotations

import difflib
import re
import textwrap
from dataclasses import dataclass

from .. import paths
from ..common import printable
from ..settings.nccl_keys import FABRIC_KEYS

BEGIN = f"# {paths.MARKER} (schema 1). Put lines of your own below the block."
END = "# End of the managed block."
PROFILE_NOTE = "From a NIC profile, not from this host's hardware"
_OWNED = "# Keys in this block: "
_ASSIGNMENT = re.compile(r"\ufeff?\s*(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)")

Section = tuple[str, dict[str, str]]  # a reason, and the keys that follow from it


@dataclass(frozen=True)
class ExistingConf:
    text: str = ""

    @property
    def lines(self) -> list[str]:
        return [line.removesuffix("\r") for line in self.text.removeprefix("\ufeff").removesuffix("\n").split("\n")]

    @property
    def is_ours(self) -> bool:
        return any(line.startswith(f"# {paths.MARKER}") for line in self.lines)

    @property
    def is_profile(self) -> bool:
        return self.is_ours and PROFILE_NOTE in self.text

    def fabric_keys(self) -> dict[str, str]:
        """The HCA and GID keys as their author meant them, even on lines that NCCL cannot read."""
        keys: dict[str, str] = {}
        for match in filter(None, map(_ASSIGNMENT.fullmatch, self.lines)):
            if match[1] in FABRIC_KEYS:
                keys.setdefault(match[1], match[2])
        return keys

    def kept_lines(self, written: set[str]) -> list[str]:
        """Every line but our comments and the keys that we write now or wrote before."""
        replaced = {*written, *FABRIC_KEYS}
        kept = []
        in_block = False
        for line in self.lines:
            if line.startswith(f"# {paths.MARKER}"):
                in_block = True
            if line.startswith(_OWNED):
                replaced.update(line.removeprefix(_OWNED).split())
            if assignment := _ASSIGNMENT.fullmatch(line):
                is_theirs = assignment[1] not in replaced
            else:
                is_theirs = not in_block
            if is_theirs:
                kept.append(line)
            if line == END:
                in_block = False
        return kept if any(kept) else []


def render(sections: list[Section], existing: ExistingConf) -> str:
    written = [key for _, keys in sections for key in keys]
    lines = [BEGIN, _OWNED + (" ".join(written) or "none")]
    for reason, keys in sections:
        # Before 2.26.2 NCCL exports a comment that holds an equals sign.
        comment = printable(reason[0].upper() + reason[1:] + ".").replace("=", " ")
        lines += ["", *textwrap.wrap(comment, 100, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)]
        lines += [f"{key}={value}" for key, value in keys.items()]
    return "\n".join([*lines, END, *existing.kept_lines(set(written))]) + "\n"


def key_diff(old: dict[str, str], new: dict[str, str]) -> str:
    before, after = ([f"{key}={printable(value)}" for key, value in sorted(keys.items())] for keys in (old, new))
    return "\n".join(difflib.unified_diff(before, after, "now", "planned", lineterm=""))


def unreadable_lines(text: str) -> list[tuple[int, str, str]]:
    """Lines whose author meant one thing and NCCL reads another: number, key and what is wrong."""
    found, seen = [], set()
    for number, line in enumerate(text.split("\n"), 1):
        match = _ASSIGNMENT.fullmatch(line)
        if not match:
            continue
        key, value = match.groups()
        faults = {
            "NCCL takes `export`, spaces or a byte-order mark as part of the name": not line.startswith(f"{key}="),
            "NCCL keeps the first definition of a key, not this one": key in seen,
            "NCCL takes quotes as part of the value": value.lstrip().startswith(("'", '"')),
            "NCCL takes a trailing comment as part of the value": " #" in value,
            "before 2.30.3 NCCL takes the carriage return as part of the value": value.endswith("\r"),
        }
        for fault, applies in faults.items():
            if applies:
                found.append((number, key, fault))
                break
        if line.startswith(f"{key}="):
            seen.add(key)
    return found
