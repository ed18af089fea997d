"""Applies verify_ignore and verify_waivers. Every command and playbook that reports findings calls `apply_waivers`."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..fabric.ports import Port
from ..findings import Finding, subjects_in, worst_first
from ..settings.roles.verify import Waiver


def apply_waivers(
    found: Iterable[Finding],
    ignored: Sequence[str],
    waivers: Sequence[Waiver],
    ports: Sequence[Port] = (),
    host: str | None = None,
) -> list[Finding]:
    """Return each finding once, the worst first. A waived finding stays, as information.

    A finding with several subjects needs a waiver for each. With `ports`, a waiver may name a port by its interface or
    PCI address. With `host`, subjects such as `gpu02 mlx5_0:1` count only if they are that host's.
    """
    findings = []
    for item in dict.fromkeys(found):
        if item.id in ignored:
            findings.append(replace(item, severity="info", message=f"Waived by verify_ignore: {item.message}"))
        else:
            own = [waiver for waiver in waivers if waiver["id"] == item.id]
            findings.append(_waive(item, own, _subjects(item, host), ports))
    return worst_first(findings)


def by_port_name(waivers: Iterable[Waiver], ports: Sequence[Port]) -> list[Waiver]:
    """Return the waivers with each port under its full name, for a caller that knows no other."""
    return [
        {**waiver, "subject": subject}
        for waiver in waivers
        for subject in [port.name for port in ports if port.answers_to(waiver["subject"])] or [waiver["subject"]]
    ]


def is_valid(waiver: Waiver) -> bool:
    return _last_day(waiver) >= datetime.date.today()


def _subjects(item: Finding, host: str | None) -> list[str]:
    subjects = subjects_in(item.subject)
    own = [subject.removeprefix(f"{host} ") for subject in subjects if host and subject.startswith(f"{host} ")]
    return own or subjects


def _waive(item: Finding, waivers: list[Waiver], subjects: list[str], ports: Sequence[Port]) -> Finding:
    matching = [[waiver for waiver in waivers if _names(waiver, subject, ports)] for subject in subjects]
    if not all(matching):
        return item
    # Of several waivers for one subject, the one that lasts longest counts.
    waiver = min((max(alike, key=_last_day) for alike in matching), key=_last_day)
    if not is_valid(waiver):
        return replace(item, message=f"{item.message} Its waiver ended on {waiver['until']}.")
    until = f" until {waiver['until']}" if "until" in waiver else ""
    return replace(item, severity="info", message=f"Waived{until} ({waiver['reason']}): {item.message}")


def _last_day(waiver: Waiver) -> datetime.date:
    return datetime.date.fromisoformat(waiver["until"]) if "until" in waiver else datetime.date.max


def _names(waiver: Waiver, subject: str, ports: Sequence[Port]) -> bool:
    name = waiver["subject"]
    # nvidia-smi pads the PCI domain to eight digits, and lspci leaves it out.
    if name == subject or name.lower() in (subject, f"0000{subject}", subject.removeprefix("0000:")):
        return True
    device, __, port_number = subject.rpartition(":")
    if name == device and port_number.isdecimal():
        return True
    return any(port.answers_to(name) and port.answers_to(subject) for port in ports)
