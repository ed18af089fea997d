"""The host's memory of its rails and GPUs, by PCI address, so that one that vanishes is missed."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import TypedDict

from .. import paths
from ..common import InputError
from ..documents import to_document
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..hardware import ETHERNET, INFINIBAND
from ..lookups import is_bound
from ..records import read_record
from ..settings.variables import Settings
from .hardware_record import HardwareRecord, read_hardware_record
from .ports import Port

_ACCEPT = f"on purpose, run {SITE} once with `-e rdma_accept_rails=true`."
_FIND_GPU = f"Look for it with `lspci` and `dmesg`, and power-cycle the host. If it was removed {_ACCEPT}"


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
    changed: dict[RecordedRail, Port] = field(default_factory=dict)  # it is there, with another link layer
    hardware: HardwareRecord = field(default_factory=HardwareRecord)
    lost_gpus: dict[str, str] = field(default_factory=dict)
    orphans: list[Port] = field(default_factory=list)  # rails whose GPU was lost before any GPU was recorded
    excluded: list[str] = field(default_factory=list)  # the addresses of lost rails that rdma_exclude names
    problem: Finding | None = None

    @property
    def rails(self) -> list[RecordedRail]:
        return [*self.present, *self.missing, *self.lent, *self.changed]

    @property
    def lacks_gpus(self) -> bool:
        return bool(self.lost_gpus or self.orphans)

    def knows(self, port: Port) -> bool:
        return any(rail.is_at(port) for rail in self.present)

    def saw_up(self, port: Port) -> bool:
        return any(rail.is_at(port) and rail.was_up for rail in self.present)

    def updated(self, rails: list[Port]) -> str | None:
        """Return the text to store, or None where a record that cannot be read would be lost."""
        if self.problem:
            return None
        current = [
            RecordedRail(port.location, port.number, port.device, port.has_link or self.saw_up(port)) for port in rails
        ]
        kept = sorted([*current, *self.missing, *self.lent, *self.changed], key=lambda rail: (rail.location, rail.port))
        return to_document({"rails": [asdict(rail) for rail in kept]})

    def updated_hardware(self, rails: list[Port]) -> str | None:
        """Return the text to store, or None where that would make the host forget a loss."""
        if self.problem or self.orphans or not (rails or self.hardware.gpus):
            return None
        if self.changed or not rails:
            return self.hardware.to_text()
        return replace(self.hardware, link_layer=rails[0].link_layer).to_text()

    def findings(self) -> list[Finding]:
        found = [self.problem] if self.problem else []
        for rail in self.missing:
            message = f"The rail recorded at {rail.location} port {rail.port} (then {rail.device}) is gone."
            remedy = f"Check the card with `lspci` and `dmesg`. If it was removed {_ACCEPT}"
            found.append(finding("rail_missing", rail.location, message, remedy))
        for port in self.changed.values():
            message = f"The rail at {port.location} was {self.hardware.link_layer}, and is now {port.link_layer}."
            remedy = f"Set the card's LINK_TYPE back with `mlxconfig`. If it was changed {_ACCEPT}"
            found.append(finding("rail_changed", port.name, message, remedy))
        for address, model in self.lost_gpus.items():
            message = f"The {model} recorded at {address} is no longer on the PCI bus."
            found.append(finding("gpu_missing", address, message, _FIND_GPU))
        for port in self.orphans:
            message = "This rail was chosen as it shared a PCIe switch with a GPU, and that GPU is gone."
            found.append(finding("gpu_missing", port.name, message, _FIND_GPU))
        return found + [lent_finding(rail.name) for rail in self.lent]


def lent_finding(name: str) -> Finding:
    return finding("rail_lent", name, "The rail is lent to another network namespace, such as a pod's.", "None needed.")


def compare_with_record(facts: Facts, ports: list[Port], settings: Settings) -> Record:
    gpus = {gpu["pci"]: gpu["model"] for gpu in facts["gpus"]}
    record = _held_against_host(facts, ports, gpus, settings)
    if not settings.rdma_accept_rails:
        return record
    fewer_gpus = record.hardware.accepted_fewer_gpus or record.lacks_gpus
    fewer_rails = record.hardware.accepted_fewer_rails or bool(record.missing or record.changed or record.lacks_gpus)
    return Record(hardware=HardwareRecord(gpus, None, fewer_gpus, fewer_rails))


def _held_against_host(facts: Facts, ports: list[Port], gpus: dict[str, str], settings: Settings) -> Record:
    path = paths.RAIL_RECORD
    try:
        rails = _read_rails(facts)
        path = paths.HARDWARE_RECORD
        stored = read_hardware_record(facts)
    except InputError as error:
        message = f"The record of this host's hardware cannot be used, so a loss would go unnoticed: {error}"
        return Record(
            problem=finding("unreadable", path, message, f"Run {SITE} once with `-e rdma_accept_rails=true`.")
        )
    found = {rail: port for rail in rails for port in ports if rail.is_at(port)}
    # Release 0.1.1 recorded only the rails, which tell some of the rest.
    hardware = stored or HardwareRecord(link_layer=_usual_link_layer(list(found.values())))
    lost = hardware.lost_gpus(gpus)
    record = Record(hardware=replace(hardware, gpus=dict(sorted({**gpus, **lost}.items()))), lost_gpus=lost)
    if not stored and not settings.hca and any(port.near_gpus for port in found.values()):
        record.orphans = [port for port in found.values() if not port.near_gpus]
    excluded = {name.lower() for name in settings.rdma_exclude}
    for rail in rails:
        if rail in found and _has_changed(found[rail], hardware.link_layer, settings):
            record.changed[rail] = found[rail]
        elif rail in found:
            record.present.append(rail)
        elif excluded & {rail.location, rail.location.partition(":")[2]}:
            record.hardware.accepted_fewer_rails = True
            record.excluded.append(rail.location)
        elif _is_inside_pod(rail, facts, ports):
            record.lent.append(rail)
        else:
            record.missing.append(rail)
    return record


def _read_rails(facts: Facts) -> list[RecordedRail]:
    stored = read_record(facts, paths.RAIL_RECORD, _Stored)
    rows = stored["rails"] if stored else []
    return [RecordedRail(row["location"], row["port"], row["device"], row["was_up"]) for row in rows]


def _usual_link_layer(ports: list[Port]) -> str | None:
    return Counter(port.link_layer for port in ports).most_common(1)[0][0] if ports else None


def _has_changed(port: Port, recorded: str | None, settings: Settings) -> bool:
    """Return whether its link layer is another than it was, and no variable asks for that."""
    if {port.link_layer, recorded} != {INFINIBAND, ETHERNET} or any(map(port.answers_to, settings.rdma_exclude)):
        return False
    is_declared = settings.nic_choice.link_layer == port.link_layer
    return not is_declared and not any(name.startswith("LINK_TYPE") for name in settings.roce_firmware)


def _is_inside_pod(rail: RecordedRail, facts: Facts, ports: list[Port]) -> bool:
    name_reused = any(port.device == rail.device for port in ports)
    return facts["exclusive_namespaces"] and is_bound(facts, rail.location) and not name_reused
