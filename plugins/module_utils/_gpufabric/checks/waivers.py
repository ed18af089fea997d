"""Findings that the operator knows of, each on one port or GPU."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from dataclasses import replace

from ..fabric.ports import Port
from ..findings import Finding
from ..settings.roles.verify import Waiver


def with_waivers(
    found: Iterable[Finding], waivers: tuple[Waiver, ...], ports: list[Port], today: datetime.date
) -> tuple[list[Finding], list[Waiver]]:
    """The findings, and the waivers that took effect. One on several subjects needs a waiver for each."""
    findings: list[Finding] = []
    used: list[Waiver] = []
    for item in found:
        own = [waiver for waiver in waivers if waiver["id"] == item.id]
        named = [[waiver for waiver in own if _names(waiver, subject, ports)] for subject in item.subject.split(", ")]
        # Of several for one subject, the one that lasts longest counts.
        longest = [max(alike, key=_last_day) for alike in named if alike]
        first_to_end = min(longest, key=_last_day) if all(named) else None
        if first_to_end is None:
            findings.append(item)
        elif _last_day(first_to_end) < today:
            findings.append(replace(item, message=f"{item.message} Its waiver ended on {first_to_end['until']}."))
        else:
            findings.append(waived(item, first_to_end))
            used += [waiver for waiver in longest if waiver not in used]
    return findings, used


def for_cabling(waivers: tuple[Waiver, ...], rails: list[Port], today: datetime.date) -> list[Waiver]:
    """Those of `rail_miscabled`, each under its rail's full name."""
    valid = [waiver for waiver in waivers if waiver["id"] == "rail_miscabled" and _last_day(waiver) >= today]
    return [
        {**waiver, "subject": port.name} for waiver in valid for port in rails if port.answers_to(waiver["subject"])
    ]


def waived(item: Finding, waiver: Waiver) -> Finding:
    until = f" until {waiver['until']}" if "until" in waiver else ""
    return replace(item, severity="info", message=f"Waived{until} ({waiver['reason']}): {item.message}")


def _last_day(waiver: Waiver) -> datetime.date:
    return datetime.date.fromisoformat(waiver["until"]) if "until" in waiver else datetime.date.max


def _names(waiver: Waiver, subject: str, ports: list[Port]) -> bool:
    name = waiver["subject"]
    # nvidia-smi pads the PCI domain to eight digits, and lspci leaves it out.
    if name == subject or name.lower() in (subject, f"0000{subject}", subject.removeprefix("0000:")):
        return True
    return any(port.answers_to(name) and port.answers_to(subject) for port in ports)
