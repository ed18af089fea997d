"""The host's memory of its rails, by PCI address, so that a NIC that vanishes is missed."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TypedDict, cast

from .. import paths
from ..common import InputError, from_document, to_document
from ..facts import Facts, is_bound, text_of
from ..findings import Finding, finding
from ..settings.variables import Settings
from .ports import Port


class _StoredRail(TypedDict):
    location: str
    port: int
    device: str
    was_up: bool


class _Stored(TypedDict):
    rails: list[_StoredRail]


@dataclass(frozen=True)
class RecordedRail:
    location: str
    port: int
    device: str
    was_up: bool

    def is_at(self, port: Port) -> bool:
        return (self.location, self.port) == (port.location, port.number)

    @property
    def name(self) -> str:
        return f"{self.device}:{self.port}"


@dataclass
class Record:
    present: list[RecordedRail] = field(default_factory=list)
    missing: list[RecordedRail] = field(default_factory=list)
    lent: list[RecordedRail] = field(default_factory=list)  # the whole RDMA device is inside a pod
    problem: Finding | None = None

    @property
    def rails(self) -> list[RecordedRail]:
        return self.present + self.missing + self.lent

    def knows(self, port: Port) -> bool:
        return any(rail.is_at(port) for rail in self.present)

    def saw_up(self, port: Port) -> bool:
        return any(rail.is_at(port) and rail.was_up for rail in self.present)

    def updated(self, rails: list[Port]) -> str | None:
        """The text to store, or None where a record that cannot be read would be lost."""
        if self.problem:
            return None
        current = [
            RecordedRail(port.location, port.number, port.device, port.has_link or self.saw_up(port)) for port in rails
        ]
        kept = sorted(current + self.missing + self.lent, key=lambda rail: (rail.location, rail.port))
        return to_document({"rails": [asdict(rail) for rail in kept]})

    def findings(self) -> list[Finding]:
        gone = [
            finding(
                "rail_missing",
                rail.location,
                f"The rail recorded at {rail.location} port {rail.port} (then {rail.device}) is gone.",
                "Check the card with `lspci` and `dmesg`. If it was removed on purpose, run once with"
                " rdma_accept_rails=true.",
            )
            for rail in self.missing
        ]
        found = gone + [lent_finding(rail.name) for rail in self.lent]
        return [*found, self.problem] if self.problem else found


def lent_finding(name: str) -> Finding:
    return finding("rail_lent", name, "The rail is lent to another network namespace, such as a pod's.", "None needed.")


def read_record(facts: Facts, ports: list[Port], settings: Settings) -> Record:
    record = Record()
    if paths.RAIL_RECORD not in facts["files"] or settings.rdma_accept_rails:
        return record
    try:
        stored = cast(_Stored, from_document(text_of(facts, paths.RAIL_RECORD), paths.RAIL_RECORD))["rails"]
        rails = [
            RecordedRail(str(row["location"]), int(row["port"]), str(row["device"]), row["was_up"]) for row in stored
        ]
    except (InputError, KeyError, TypeError, ValueError) as error:
        message = f"The record of this host's rails cannot be used, so a lost NIC would go unnoticed: {error}"
        record.problem = finding("unreadable", paths.RAIL_RECORD, message, "Run once with rdma_accept_rails=true.")
        return record
    excluded = {name.lower() for name in settings.rdma_exclude}
    for rail in rails:
        if any(rail.is_at(port) for port in ports):
            record.present.append(rail)
        elif excluded & {rail.location, rail.location.partition(":")[2]}:
            continue
        elif _is_inside_pod(rail, facts, ports):
            record.lent.append(rail)
        else:
            record.missing.append(rail)
    return record


def _is_inside_pod(rail: RecordedRail, facts: Facts, ports: list[Port]) -> bool:
    name_reused = any(port.device == rail.device for port in ports)
    return facts["exclusive_namespaces"] and is_bound(facts, rail.location) and not name_reused
