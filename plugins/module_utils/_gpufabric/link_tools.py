"""What `mlxlink` and `ethtool` print about a link and its module. Each function raises ValueError for other text."""

from __future__ import annotations

import json
import math
import re

from .common import Data
from .facts import LinkHealth, ModuleReading, OpticalModule

RX_POWER = "received power"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
# By the name used in findings: mlxlink's key, and the unit.
_MLXLINK_READINGS = {
    "temperature": ("Temperature [C]", "C"),
    "voltage": ("Voltage [mV]", "mV"),
    "bias current": ("Bias Current [mA]", "mA"),
    RX_POWER: ("Rx Power Current [dBm]", "dBm"),
    "transmitted power": ("Tx Power Current [dBm]", "dBm"),
}
_MLXLINK_FLAGS = (
    *("Module FW Fault", "DataPath FW Fault", "Tx Fault [per lane]", "Tx Adaptive EQ Fault [per lane]"),
    *("Tx LOS [per lane]", "Rx LOS [per lane]", "Tx CDR LOL [per lane]", "Rx CDR LOL [per lane]"),
)
# Likewise for ethtool: the reading's names, which differ by the kind of module; its limits' names; and the unit.
_ETHTOOL_READINGS = {
    "temperature": ("Module temperature", "Module temperature", "degrees C"),
    "voltage": ("Module voltage", "Module voltage", "V"),
    "bias current": ("Laser (?:tx )?bias current", "Laser (?:tx )?bias current", "mA"),
    RX_POWER: ("Receiver signal average optical power|Rcvr signal avg optical power", "Laser rx power", "dBm"),
    "transmitted power": ("Laser (?:output|tx) power|Transmit avg optical power", "Laser (?:output|tx) power", "dBm"),
}


def parse_mlxlink(text: str) -> LinkHealth:
    try:
        document = json.loads(text)
        if document["status"]["code"]:
            raise ValueError(str(document["status"]["message"]))
        output = document["result"]["output"]
        counters, module = output["Physical Counters and BER Info"], output.get("Module Info", {})
        trouble = output.get("Troubleshooting Info", {})
        link: LinkHealth = {
            "raw_ber": _number(counters.get("Raw Physical BER")),
            "effective_ber": _number(counters.get("Effective Physical BER")),
            "uncorrected": _number(counters.get("Effective Physical Errors")),
            "module": _module(*(module.get(f"Vendor {key}") for key in ("Name", "Part Number", "Serial Number"))),
            "readings": _mlxlink_readings(module),
            "faults": [flag for flag in _MLXLINK_FLAGS if "1" in _lanes(module.get(flag))],
            "advice": None if str(trouble.get("Status Opcode", 0)) in ("0", "N/A") else trouble.get("Recommendation"),
        }
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(" ".join(text.split())[:200] or "it printed nothing") from error
    if link["module"]:
        link["module"]["firmware"] = _known(module.get("FW Version"))
    return link


def parse_ethtool(module_text: str, statistics: str) -> LinkHealth:
    """Parse the output of `ethtool -m` and `ethtool -S`. Only some drivers count the bits that FEC corrected."""
    lines, counts = _lines(module_text), {name: _number(value) for name, value in _lines(statistics).items()}
    if "Identifier" not in lines:
        raise ValueError(" ".join(module_text.split())[:200] or "it printed nothing")
    bits, corrected, lost = (counts.get(f"rx_{name}_phy") for name in ("bits", "corrected_bits", "pcs_symbol_err"))
    return {
        "raw_ber": corrected / bits if bits and corrected is not None else None,
        "effective_ber": lost / bits if bits and lost is not None else None,
        "uncorrected": lost,
        "module": _module(*(lines.get(f"Vendor {key}") for key in ("name", "PN", "SN"))),
        "readings": _ethtool_readings(lines),
        # A lane that the link does not use raises alarms too. The readings' own limits stand in for those.
        "faults": [name for name, value in lines.items() if value == "On" and re.fullmatch("Module .* alarm", name)],
        "advice": None,
    }


def _mlxlink_readings(module: Data) -> list[ModuleReading]:
    """Return the module's readings from mlxlink.

    A reading has a value for each lane, and then the limits: `3.608,3.292 [-9.914..6.999]`.
    """
    readings: list[ModuleReading] = []
    for name, (key, unit) in _MLXLINK_READINGS.items():
        lanes, __, rest = ",".join(_lanes(module.get(key))).partition("[")
        limits = re.match(rf"({_NUMBER})\.\.({_NUMBER})\]", rest)
        low, high = map(float, limits.groups()) if limits else (None, None)
        if values := [value for value in map(_number, lanes.split(",")) if value is not None]:
            readings.append({"name": name, "unit": unit, "values": values, "low": low, "high": high})
    return readings


def _ethtool_readings(lines: dict[str, str]) -> list[ModuleReading]:
    def numbers(pattern: str, unit: str) -> list[float]:
        """Return the value of each lane that the link uses.

        A lane that the link does not use has no bias current and no light, and is left out.
        """
        shown = [value for name, value in lines.items() if re.fullmatch(pattern, name)]
        lit = [value for value in shown if not re.match(r"0\.0000 mW|0\.000 mA", value)]
        return [float(found[1]) for value in lit if (found := re.search(rf"({_NUMBER}) {unit}", value))]

    readings: list[ModuleReading] = []
    for name, (own, limit, unit) in _ETHTOOL_READINGS.items():
        low, high = (next(iter(numbers(f"{limit} {side} alarm threshold", unit)), None) for side in ("low", "high"))
        if values := numbers(rf"(?:{own}) ?(?:\(Channel [0-9]+\))?", unit):
            readings.append({"name": name, "unit": unit.split()[-1], "values": values, "low": low, "high": high})
    return readings


def _module(vendor: object, part_number: object, serial: object) -> OpticalModule | None:
    if not (_known(vendor) or _known(serial)):
        return None
    return {"vendor": _known(vendor), "part_number": _known(part_number), "serial": _known(serial), "firmware": None}


def _lines(text: str) -> dict[str, str]:
    return {name.strip(): value.strip() for name, __, value in (line.partition(":") for line in text.splitlines())}


def _lanes(value: object) -> list[str]:
    return list(map(str, value["values"])) if isinstance(value, dict) else str(value).split(",")


def _known(value: object) -> str | None:
    return None if value is None or str(value).strip() in ("", "N/A") else str(value).strip()


def _number(value: object) -> float | None:
    number = float(str(value)) if re.fullmatch(_NUMBER, str(value).strip()) else None
    return number if number is not None and math.isfinite(number) else None
