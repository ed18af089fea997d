"""Reading the records that runs leave on a host.

A record that does not fit its type is damaged. A reader that would lose something by ignoring it stops with the
remedy. A reader for which a missing record is the safe case, as with a lock or old counters, takes it for missing.
"""

from __future__ import annotations

from typing import TypeVar, cast

from .common import InputError
from .documents import from_document
from .facts import Facts
from .lookups import text_of
from .shapes import misfit

Stored = TypeVar("Stored")


def parse_record(text: str | bytes, path: str, kind: type[Stored], remedy: str = "") -> Stored:
    """Parse a stored record, and check it against its type.

    `kind` is a TypedDict. One that hosts read must spell `Optional`, as Python 3.9 evaluates it.
    """
    try:
        record = from_document(text, path)
    except InputError as error:
        raise InputError(f"{error} {remedy}".strip()) from error
    if damage := misfit(record, kind):
        raise InputError(f"{path} is damaged: it has no usable `{damage}`. {remedy}".strip())
    del record["schema"]
    return cast(Stored, record)


def read_record(facts: Facts, path: str, kind: type[Stored], remedy: str = "") -> Stored | None:
    """Return None if the host has no such record."""
    return parse_record(text_of(facts, path), path, kind, remedy) if path in facts["files"] else None


def unless_damaged(text: str | bytes, kind: type[Stored]) -> Stored | None:
    try:
        return parse_record(text, "The record", kind)
    except InputError:
        return None
