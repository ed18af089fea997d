"""The largest input of each kind that is read. Each is far above real use; docs/input.md gives them."""

from __future__ import annotations

from .common import InputError

_MIB = 2**20

PASTED_TEXT = 256 * _MIB
LINE = 4000  # characters, of a table or a log message
DOCUMENT = 64 * _MIB
NESTING = 32


def require_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{what} is larger than {limit // _MIB} MiB, which is the most that is read.")
