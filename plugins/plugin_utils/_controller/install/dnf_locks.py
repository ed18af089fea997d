"""dnf keeps all version locks in one file. Each of the collection's is a block of lines in it."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.facts import Facts, File
from ....module_utils._gpufabric.lookups import exact_text, text_of
from ..work.step import Step


class Block(NamedTuple):
    file: managed_files.ManagedFile
    begin: str
    end: str


DRIVER = Block(
    managed_files.DRIVER_LOCK, f"# {paths.MARKER}: the NVIDIA driver's lock.", "# End of the NVIDIA driver's lock."
)
AMD_DRIVER = Block(
    managed_files.AMD_LOCK, f"# {paths.MARKER}: the lock of AMD's driver.", "# End of the lock of AMD's driver."
)
TOOLKIT = Block(
    managed_files.TOOLKIT_LOCK,
    f"# {paths.MARKER}: the container toolkit's lock.",
    "# End of the container toolkit's lock.",
)
KERNEL = Block(managed_files.KERNEL_LOCK, paths.KERNEL_LOCK, "# End of the kernel's hold.")


def has(facts: Facts, block: Block) -> bool:
    return block.begin in text_of(facts, paths.DNF_LOCKS).splitlines()


def lines_without(facts: Facts, *blocks: Block) -> list[str]:
    text = exact_text(facts, paths.DNF_LOCKS)
    if text is None:
        raise InputError(
            f"{paths.DNF_LOCKS} is not UTF-8 or cannot be read, so your own locks in it could not be kept. Convert it,"
            f" for example with `iconv -f latin1 -t utf-8`."
        )
    lines = text.splitlines()
    for block in blocks:
        if block.begin in lines and block.end in lines:
            del lines[lines.index(block.begin) : lines.index(block.end) + 1]
    return lines


def with_text(facts: Facts, text: str) -> Facts:
    """Return the facts once the file is written so.

    Two steps write it, and the later must keep the work of the earlier.
    """
    file: File = {"text": text, "sha256": hashlib.sha256(text.encode()).hexdigest(), "mode": "0644", "ours": True}
    return {**facts, "files": {**facts["files"], paths.DNF_LOCKS: file}}


def render(step: Step, block: Block, names: list[str], version: str, nvlsm: str | None = None) -> None:
    variables: dict[str, object] = {
        "other_lines": lines_without(step.host.facts, block),
        "names": names,
        "version": version,
        "nvlsm": nvlsm,
    }
    step.want(block.file, variables)
    if names and not {block.begin, block.end} <= set(step.files[paths.DNF_LOCKS].splitlines()):
        step.errors.append(
            f"Your {block.file.template} must keep the lines `{block.begin}` and `{block.end}` around the locks."
        )


def lift(step: Step, block: Block) -> None:
    """Render the file without this block, if it has it."""
    if has(step.host.facts, block):
        render(step, block, [], "")


def remove(step: Step, *blocks: Block) -> None:
    facts = step.host.facts
    if any(has(facts, block) for block in blocks):
        step.write(paths.DNF_LOCKS, "".join(f"{line}\n" for line in lines_without(facts, *blocks)))
