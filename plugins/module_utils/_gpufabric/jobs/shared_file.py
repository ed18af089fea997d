"""A file that a package or the operator owns, in which the collection keeps one marked block."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .. import paths
from ..fabric.nccl_conf import END
from ..facts import Facts
from ..findings import NoSafePlanError, finding
from ..lookups import exact_text

_BEGIN = f"# {paths.MARKER}. Put lines of your own outside this block."
MADE_BY_US = "# There was no such file before."
_BLOCK = re.compile(rf"# {re.escape(paths.MARKER)}.*?^{re.escape(END)}\r?$\n?", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class SharedFile:
    rest: str  # all but the managed block
    is_new: bool  # the collection made it, or would

    def with_block(self, lines: list[str], position: int | None = None) -> str:
        """Return the file's text with a managed block of these lines.

        `position` is one in `rest`, and by default its end.
        """
        before, after = (self.rest, "") if position is None else (self.rest[:position], self.rest[position:])
        if before.strip("\ufeff") and not before.endswith("\n"):
            before += "\n"
        block = [_BEGIN, *([MADE_BY_US] if self.is_new else []), *lines, END]
        return before + "".join(f"{line}\n" for line in block) + after

    def without_block(self) -> str | None:
        """Return the file's text without the managed block, or None if the file should be deleted."""
        return None if self.is_new and not self.rest.strip() else self.rest


def read_shared_file(facts: Facts, path: str) -> SharedFile:
    """Read a shared file. Raises NoSafePlanError for one that could not be written back whole."""
    if path not in facts["files"]:
        return SharedFile("", is_new=True)
    text = exact_text(facts, path)
    if text is None:
        message = "It cannot be read as UTF-8 text, so its lines could not be kept."
        raise NoSafePlanError(finding("no_safe_plan", path, message, "Run as root, and save the file as UTF-8."))
    rest = _BLOCK.sub("", text)
    if paths.MARKER in rest:
        message = "The managed block in this file has lost its last line, so it cannot be told from your own lines."
        raise NoSafePlanError(finding("no_safe_plan", path, message, f"Delete the block, or end it with `{END}`"))
    return SharedFile(rest, MADE_BY_US in text)
