"""What a host remembers beside its rails' places: its GPUs, its rails' link layer, and what was accepted."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Optional, TypedDict

from .. import paths
from ..documents import to_document
from ..facts import Facts
from ..records import read_record


class _Stored(TypedDict):
    gpus: dict[str, str]
    link_layer: Optional[str]
    accepted_fewer_gpus: bool
    accepted_fewer_rails: bool


@dataclass
class HardwareRecord:
    gpus: dict[str, str] = field(default_factory=dict)  # the model, by PCI address
    link_layer: str | None = None
    # The operator has accepted a loss, so having fewer than its peers is no fault of this host.
    accepted_fewer_gpus: bool = False
    accepted_fewer_rails: bool = False

    def to_text(self) -> str:
        return to_document(asdict(self))

    def lost_gpus(self, present: dict[str, str]) -> dict[str, str]:
        """Return the recorded GPUs that are gone.

        With as many GPUs as before none is lost: firmware and hypervisors renumber buses.
        """
        if len(present) >= len(self.gpus):
            return {}
        gone = [address for address in self.gpus if address not in present]
        return {address: self.gpus[address] for address in gone[: len(self.gpus) - len(present)]}


def read_hardware_record(facts: Facts) -> HardwareRecord | None:
    stored = read_record(facts, paths.HARDWARE_RECORD, _Stored)
    if stored is None:
        return None
    return HardwareRecord(
        stored["gpus"], stored["link_layer"], stored["accepted_fewer_gpus"], stored["accepted_fewer_rails"]
    )
