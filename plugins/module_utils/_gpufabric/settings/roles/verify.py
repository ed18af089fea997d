"""The variables of the verify role."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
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


class _Floors(TypedDict, total=False):
    firmware: list[str]
    driver: list[str]
    toolkit: list[str]


class SecurityFloors(_Floors):
    date: str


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


@values.reader("a version", takes_free_text=False)
def _version(value: object) -> str:
    if not isinstance(value, str):
        raise InputError("must be a version in quotes, as YAML takes 46.3000 for the number 46.3")
    return values.matching(r"[0-9]+(\.[0-9]+)+", "a version, such as 28.47.1026")(value)


@values.reader("a version, or a mapping from PSID to version", takes_free_text=False)
def _expected_firmware(value: object) -> str | dict[str, str]:
    if isinstance(value, Mapping) or str(value).lstrip().startswith("{"):
        return {psid.upper(): _version(version) for psid, version in values.mapping(value).items()}
    return _version(value)


@values.reader("a mapping", takes_free_text=False)
def _security_floors(value: object) -> SecurityFloors:
    versions = values.Reader("a list of versions", lambda given: list(map(_version, values.items(given))))
    readers = {"date": _date, "firmware": versions, "driver": versions, "toolkit": versions}
    return cast(SecurityFloors, values.record(value, readers, "date"))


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
        "Whether to write to GPU memory through each rail of an idle host. Unset, `site` runs this self-test on a"
        " host that it changed or that has not passed it yet.",
    )
    verify_strict: bool = variable(
        False, boolean, "Whether warnings, and checks that could not run, fail a host too.", in_snapshot=True
    )
    verify_wait: int = variable(0, integer(0), "Seconds to wait for links to train.")
    verify_links: bool = variable(
        False, boolean, "Whether to read each rail's bit errors and optical module too. It takes about a second a port."
    )
    rdma_expected_firmware: str | dict[str, str] | None = variable(
        None,
        _expected_firmware,
        "The least firmware version that each rail's card must run, or a mapping from PSID to such a version.",
        in_snapshot=True,
    )
    rdma_security_floors: SecurityFloors | None = variable(
        None,
        _security_floors,
        "A table to use in place of the built-in one of NVIDIA's security fixes. It has a `date`, and lists of the"
        " first fixed versions under `firmware`, `driver` and `toolkit`.",
        in_snapshot=True,
    )
