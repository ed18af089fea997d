"""What the nic_firmware role has recorded, and which cards do not run their new firmware yet."""

from __future__ import annotations

from typing import Optional, TypedDict

from .. import paths
from ..facts import Facts
from ..lookups import text_of
from ..probe.nic_settings import card_of
from ..records import unless_damaged


class ImageIdentity(TypedDict):
    psid: str
    version: str


class Burn(TypedDict):
    version: str
    replaced: str
    boot: Optional[str]
    guid: Optional[str]  # a card that replaces this one has another


class FirmwareRecord(TypedDict):
    images: dict[str, ImageIdentity]  # by SHA-256, so that a converged host need not fetch them
    burned: dict[str, Burn]  # by card, its last one


def read_firmware_record(facts: Facts) -> FirmwareRecord:
    """Return the record of the firmware burns.

    A damaged record counts as none, as the images and the cards can be asked again.
    """
    return unless_damaged(text_of(facts, paths.FIRMWARE_RECORD), FirmwareRecord) or {"images": {}, "burned": {}}


def inactive_burns(facts: Facts) -> dict[str, Burn]:
    """Return, by card, each burn whose firmware does not run."""
    burned, found = read_firmware_record(facts)["burned"], {}
    for device in facts["devices"]:
        card = card_of(device["pci"] or "")
        if card in burned and (burned[card]["guid"], burned[card]["replaced"]) == (device["guid"], device["firmware"]):
            found[card] = burned[card]
    return found
