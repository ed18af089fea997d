"""The output of `ibstat`."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import Data
from .pasted import Line, Pasted

_DEVICE_FIELDS = {
    "CA type": "type",
    "Number of ports": "port_count",
    "Firmware version": "firmware",
    "Hardware version": "hardware",
    "Node GUID": "guid",
    "System image GUID": "system_guid",
}
_PORT_FIELDS = {
    "State": ("state", r"Down|Initializing|Armed|Active|\?\?\?"),
    "Physical state": ("physical_state", r".+"),
    "Rate": ("rate", r"[0-9]{1,5}(\.[0-9])?( ?\(FDR10\))?"),
    "Effective speed": ("effective_speed", r".+"),
    "Base lid": ("lid", r"[0-9]+"),
    "LMC": ("lmc", r"[0-9]+"),
    "SM lid": ("sm_lid", r"[0-9]+"),
    "Capability mask": ("capabilities", r"0x[0-9a-f]+"),
    "Port GUID": ("guid", r"0x[0-9a-f]+"),
    "Link layer": ("link_layer", r"InfiniBand|IB|Ethernet|Unknown|Unspecified"),
}
_REQUIRED = ("State", "Physical state", "Rate", "Link layer")


def parse(text: object) -> Data:
    pasted = Pasted("ibstat", text)
    devices: list[Data] = []
    names: set[str] = set()
    errors = []
    previous = pasted.lines[0]
    for line in pasted.lines:
        key, __, value = (part.strip() for part in line.text.partition(":"))
        if name := re.fullmatch(r"(?:CA|Switch):? '(.+)'", line.text):
            _require_whole(pasted, devices, previous)
            if name[1] in names:
                pasted.repeated(line, name[1])
            names.add(name[1])
            devices.append({"name": name[1], "ports": []})
        elif key in ("ibpanic", "ibwarn"):
            errors.append(line.text)
        elif devices and (number := re.fullmatch(r"Port ([0-9]+):", line.text)):
            devices[-1]["ports"].append({"number": int(number[1])})
        elif devices and key in _DEVICE_FIELDS:
            devices[-1][_DEVICE_FIELDS[key]] = int(value) if key == "Number of ports" and value.isdecimal() else value
        elif devices and devices[-1]["ports"] and key in _PORT_FIELDS and re.fullmatch(_PORT_FIELDS[key][1], value):
            devices[-1]["ports"][-1][_PORT_FIELDS[key][0]] = _typed(key, value)
        else:
            pasted.foreign(line)
        previous = line
    _require_whole(pasted, devices, previous)
    return {"devices": devices, "errors": errors}


def _typed(key: str, value: str) -> object:
    if key == "Rate":
        rate = float(value.partition("(")[0])
        return int(rate) if rate.is_integer() else rate
    return int(value) if key in ("Base lid", "LMC", "SM lid") else value


def _require_whole(pasted: Pasted, devices: list[Data], last: Line) -> None:
    if not devices:
        return
    device = devices[-1]
    if not device["ports"] or len(device["ports"]) != device.get("port_count", len(device["ports"])):
        pasted.refuse(last, f"ends {device['name']} before all its ports")
    for port in device["ports"]:
        for key in _REQUIRED:
            if _PORT_FIELDS[key][0] not in port:
                pasted.refuse(last, f"ends {device['name']}, whose port {port['number']} has no {key}")
