"""Which of the operator's firmware images goes to which card."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, version_of
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts, RdmaDevice
from ....module_utils._gpufabric.hardware import MELLANOX, nic_model
from ....module_utils._gpufabric.lookups import physical_devices
from ....module_utils._gpufabric.probe.nic_settings import card_of
from ....module_utils._gpufabric.probe.pci import nvswitch_slots, slot_of
from ....module_utils._gpufabric.settings.roles.nic_firmware import FirmwareImage
from ....module_utils._gpufabric.state.burned_firmware import (
    FirmwareRecord,
    ImageIdentity,
    inactive_burns,
    read_firmware_record,
)
from ..install import sources
from ..work.items import Command
from ..work.step import Step

_OLDER_VFS = ("1014", "1016", "1018", "101a", "101c")  # the PCI device ids of those before ConnectX-6 Dx


def plan(step: Step) -> None:
    facts, images = step.host.facts, step.host.settings.nic_firmware_images
    if not images:
        step.delete_record(paths.FIRMWARE_RECORD)
        return
    identities = _identify(step)
    if identities is None:
        return
    record = FirmwareRecord(images=identities, burned=read_firmware_record(facts)["burned"])
    cards = _cards(facts)
    for image in images:
        identity = identities[image["sha256"]]
        if sum(other["psid"] == identity["psid"] for other in identities.values()) > 1:
            raise InputError(f"nic_firmware_images has several images for the PSID {identity['psid']}. Keep one.")
        fitting = {card: device for card, device in cards.items() if device.get("psid") == identity["psid"]}
        if not fitting:
            step.notes.append(f"No card here has the PSID {identity['psid']}, so {image['src']} is not burned.")
        for card, device in fitting.items():
            with step.collecting_errors():
                _plan_card(step, record, card, device, image)
    # The record comes after the burns. If a run ends in between, the next one finds the version on the flash.
    step.write(paths.FIRMWARE_RECORD, to_document(record))


def _identify(step: Step) -> dict[str, ImageIdentity] | None:
    """Return each image's PSID and version by checksum, or None if the host cannot tell yet."""
    host, known = step.host, read_firmware_record(step.host.facts)["images"]
    identities = {}
    for image in host.settings.nic_firmware_images:
        identity = known.get(image["sha256"]) or (host.examine_firmware and host.examine_firmware(image))
        if identity:
            identities[image["sha256"]] = identity
        elif host.examine_firmware is None or (host.earlier_steps_pending and sources.installs_doca(host)):
            step.notes.append("The firmware images are compared with the cards when site runs.")
            return None
        else:
            raise InputError("nic_firmware_images needs flint or mstflint on the host. Install mft or mstflint.")
    return identities


def _cards(facts: Facts) -> dict[str, RdmaDevice]:
    """Return, by card, its first RDMA device. The VFs of a card that this host has are left out."""
    cards: dict[str, RdmaDevice] = {}
    for device in sorted(physical_devices(facts), key=lambda device: str(device["pci"])):
        if facts["pci"][str(device["pci"])]["vendor"] == MELLANOX:
            cards.setdefault(card_of(str(device["pci"])), device)
    return cards


def _plan_card(step: Step, record: FirmwareRecord, card: str, device: RdmaDevice, image: FirmwareImage) -> None:
    facts, wanted = step.host.facts, record["images"][image["sha256"]]["version"]
    running, earlier = device["firmware"] or "", inactive_burns(facts).get(card)
    if version_of(running) == version_of(wanted):
        return
    if version_of(running) > version_of(wanted) and not step.host.settings.nic_firmware_allow_downgrade:
        step.notes.append(f"{card} keeps its firmware {running}, which is newer than the image's {wanted}.")
        return
    if reason := _reason_to_refuse(facts, card, device):
        raise InputError(
            f"{card} ({device['name']}) {reason}. Take {image['src']} out of this host's nic_firmware_images."
        )
    if earlier and earlier["version"] == wanted:
        if earlier["boot"] != facts["boot"]["id"]:
            raise InputError(
                f"{card} was burned with {wanted} and rebooted, and still runs {running}. Power the host off and on. To"
                f" burn it again, delete {paths.FIRMWARE_RECORD}."
            )
        return
    record["burned"][card] = {
        "version": wanted,
        "replaced": running,
        "boot": facts["boot"]["id"],
        "guid": device["guid"],
    }
    argv = ["flint", "-d", card, "-i", image["src"], "--yes", "burn"]
    step.add(Command("burn", f"replace the firmware {running} with {wanted}", argv, image["sha256"]), disruptive=True)


def _reason_to_refuse(facts: Facts, card: str, device: RdmaDevice) -> str | None:
    function = facts["pci"][str(device["pci"])]
    model = nic_model(function["vendor"], function["device"])
    if slot_of(card) in nvswitch_slots(facts["pci"]):
        return "manages the NVSwitches, and gets its firmware with the baseboard's"
    if model and model.name.startswith("BlueField"):
        return "is a BlueField, whose firmware comes with its own system image"
    if (model and model.name.endswith("VF")) or function["device"] in _OLDER_VFS:
        return "is a virtual function, whose card belongs to the hypervisor"
    if not version_of(device["firmware"] or ""):
        return "does not show which firmware it runs"
    return None
