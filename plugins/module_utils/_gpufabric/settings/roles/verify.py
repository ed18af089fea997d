"""The variables of the verify role."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import TypedDict, cast

from ...common import InputError
from ...findings import SEVERITY
from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, list_of, text


class _OptionalWaiver(TypedDict, total=False):
    until: str  # its last day


class Waiver(_OptionalWaiver):
    id: str
    subject: str
    reason: str


@values.reader("a date")
def _date(value: object) -> str:
    try:
        return datetime.datetime.strptime(str(value).strip(), "%Y-%m-%d").date().isoformat()
    except ValueError as error:
        raise InputError("must be a date, such as 2027-01-31") from error


@values.reader("a finding id")
def _finding_id(value: object) -> str:
    if values.keyword(value) not in SEVERITY:
        raise InputError("must be a finding id, as in docs/findings.md")
    return values.keyword(value)


@values.reader("a port, an interface or a PCI address")
def _subject(value: object) -> str:
    if not isinstance(value, str):
        raise InputError("must be in quotes, as YAML takes some PCI addresses for numbers")
    return text(value)


@values.reader("a list of mappings")
def _waivers(value: object) -> tuple[Waiver, ...]:
    readers = {"id": _finding_id, "subject": _subject, "reason": text, "until": _date}
    return cast("tuple[Waiver, ...]", values.records(value, readers, "id", "subject", "reason"))


@dataclass(frozen=True)
class VerifyVariables:
    verify_ignore: tuple[str, ...] = variable(
        [],
        list_of(choice(*SEVERITY), "a list of finding ids"),
        "Finding ids to waive. They stay in the report as information.",
        in_snapshot=True,
    )
    verify_waivers: tuple[Waiver, ...] = variable(
        [],
        _waivers,
        "Findings to waive on one port or GPU. Each has an `id`, a `subject`, a `reason` and perhaps a last day,"
        " `until`. They stay in the report as information.",
        in_snapshot=True,
    )
    verify_selftest: bool | None = variable(
        None,
        boolean,
        "Whether to write to GPU memory through each rail of an idle host. Unset, only after `site` has changed it.",
    )
    verify_strict: bool = variable(
        False, boolean, "Whether warnings, and checks that could not run, fail a host too.", in_snapshot=True
    )
    verify_wait: int = variable(0, integer(0), "Seconds to wait for links to train.")
