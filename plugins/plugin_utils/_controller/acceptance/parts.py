"""parts.csv: a row for each GPU, NIC and optical module, with what a vendor asks for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypedDict

from ....module_utils._gpufabric.common import listed, natural_order
from ....module_utils._gpufabric.facts import Facts, RdmaDevice
from ....module_utils._gpufabric.hardware import nic_model
from ....module_utils._gpufabric.lookups import physical_devices
from ....module_utils._gpufabric.probe.nic_settings import card_of
from ..spreadsheet import csv_text


class Part(TypedDict, total=False):
    part: str
    slot: str | None
    pci: str | None
    name: str | None
    model: str | None
    part_number: str | None
    serial: str | None
    psid: str | None
    firmware: str | None
    stored_firmware: str | None
    note: str | None


_COLUMNS = list(Part.__annotations__)


def parts_of(facts: Facts) -> list[Part]:
    cards: dict[str, list[RdmaDevice]] = {}
    for device in physical_devices(facts):
        cards.setdefault(card_of(str(device["pci"])), []).append(device)
    return [*_gpus(facts), *(part for card in sorted(cards) for part in _card(facts, cards[card]))]


def parts_csv(parts: Mapping[str, list[Part] | str]) -> str:
    """Return the text of parts.csv.

    A host that could not be read has the reason in place of its parts, and gets a row that says so.
    """
    rows = []
    for host in sorted(parts, key=natural_order):
        own = parts[host]
        for part in [Part(part="unknown", note=f"The host was not read: {own}")] if isinstance(own, str) else own:
            rows.append([host, *(str(part.get(column) or "") for column in _COLUMNS)])
    return csv_text(["host", *_COLUMNS], rows)


def _gpus(facts: Facts) -> Iterator[Part]:
    identities = facts["inspection"]["gpus"] if "inspection" in facts else {}
    health = facts["gpu_query"]["gpus"] if "gpu_query" in facts else {}
    for gpu in facts["gpus"]:
        address, identity = gpu["pci"], identities.get(gpu["pci"])
        part = Part(part="GPU", pci=address, slot=facts["pci"][address].get("slot"), model=gpu["model"])
        if address in health:
            part["model"] = health[address]["name"]
        if identity:
            part.update(
                {"serial": identity["serial"], "part_number": identity["part_number"], "firmware": identity["firmware"]}
            )
            part["slot"] = f"module {identity['position']}" if identity["position"] else part["slot"]
        yield part if part.get("serial") else {**part, "note": "Its driver did not give a serial number."}


def _card(facts: Facts, devices: list[RdmaDevice]) -> Iterator[Part]:
    """Yield the card, and then the module of each of its ports."""
    first, inspection = devices[0], facts.get("inspection")
    function = facts["pci"][str(first["pci"])]
    model = nic_model(function["vendor"], function["device"])
    yield {
        "part": "NIC",
        "slot": function.get("slot"),
        "pci": first["pci"],
        "name": listed(device["name"] for device in devices),
        "model": model.name if model else f"PCI device {function['vendor']}:{function['device']}",
        "serial": function.get("serial"),
        "psid": first.get("psid"),
        "firmware": first["firmware"],
        "stored_firmware": inspection["stored_firmware"].get(str(first["pci"])) if inspection else None,
        "note": None if function.get("serial") else f"It shows no serial number. Its GUID is {first['guid']}.",
    }
    for device in devices if inspection else ():
        for port in device["ports"]:
            name = f"{device['name']}:{port['number']}"
            place = Part(part="module", slot=function.get("slot"), pci=device["pci"], name=name)
            if inspection and name in inspection["unread_links"]:
                yield {**place, "note": f"It could not be read: {inspection['unread_links'][name]}"}
            elif inspection and name in inspection["links"] and (module := inspection["links"][name]["module"]):
                details = Part(part_number=module["part_number"], serial=module["serial"], firmware=module["firmware"])
                yield {**place, "model": module["vendor"], **details}
