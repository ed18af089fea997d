"""The text of nccl.conf: the managed block, and then the operator's own lines."""

from __future__ import annotations

import difflib
import re
import textwrap
from dataclasses import dataclass

from .. import paths
from ..common import SCHEMA, printable
from ..settings.nccl_keys import FABRIC_KEYS

BEGIN = f"# {paths.MARKER} (schema 1). Put lines of your own below the block."
END = "# End of the managed block."
PROFILE_NOTE = "From a NIC profile, not from this host's hardware"
OWNED = "# Keys in this block: "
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

    @property
    def obstacle(self) -> str | None:
        """Return why the file's lines could not be kept, or None."""
        schemas = re.findall(rf"# {re.escape(paths.MARKER)} \(schema ([0-9]{{1,9}})\)", self.text)
        if any(int(schema) > SCHEMA for schema in schemas):
            return "A newer release wrote it. Upgrade gpufabric.rdma, or move the file away."
        if "\0" in self.text or any("\r" in line.rstrip("\r") for line in self.lines):
            return "NCCL cannot read it, as it is in UTF-16 or its lines end in CR alone. Save it as UTF-8 with LF."
        return None

    def fabric_keys(self) -> dict[str, str]:
        """Return the HCA and GID keys outside the managed block as their author meant them, even where NCCL cannot read
        them.
        """
        keys: dict[str, str] = {}
        for line, in_block in self._marked_lines():
            match = _ASSIGNMENT.fullmatch(line)
            if match and match[1] in FABRIC_KEYS and not in_block:
                keys.setdefault(match[1], match[2])
        return keys

    def kept_lines(self, written: set[str]) -> list[str]:
        """Return every line but the collection's comments, the keys of the managed block, and those
        that we write now.
        """
        owned = self._owned_keys()
        kept = []
        for line, in_block in self._marked_lines():
            if assignment := _ASSIGNMENT.fullmatch(line):
                is_replaced = assignment[1] in written or assignment[1] in FABRIC_KEYS
                is_theirs = not is_replaced and not (in_block and assignment[1] in owned)
            else:
                is_theirs = not in_block
            if is_theirs:
                kept.append(line)
        return kept if any(kept) else []

    def _owned_keys(self) -> set[str]:
        return {key for line in self.lines if line.startswith(OWNED) for key in line.removeprefix(OWNED).split()}

    def _marked_lines(self) -> list[tuple[str, bool]]:
        """Return each line, and whether it is in the managed block."""
        lines = self.lines
        start = next((number for number, line in enumerate(lines) if line.startswith(f"# {paths.MARKER}")), None)
        block = range(0) if start is None else range(start, self._end_of_block(lines, start) + 1)
        return [(line, number in block) for number, line in enumerate(lines)]

    def _end_of_block(self, lines: list[str], start: int) -> int:
        """Return the position at which the managed block ends.

        A block that has lost its last line ends with the last of its keys.
        """
        unseen, end = self._owned_keys(), start
        for number, line in enumerate(lines[start:], start):
            key = line.partition("=")[0]
            if line.strip() == END:
                return number
            if key in unseen or line.startswith(OWNED):
                unseen.discard(key)
                end = number
        return end


def render(sections: list[Section], existing: ExistingConf) -> str:
    written = [key for __, keys in sections for key in keys]
    lines = [BEGIN, OWNED + (" ".join(written) or "none")]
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
    """Return the number, key and fault of each line that NCCL reads otherwise than its author meant."""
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
