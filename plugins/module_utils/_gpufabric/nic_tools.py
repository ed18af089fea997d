"""The output of `mlnx_qos`, and of `mlxconfig` or `mstconfig`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import cast

from .facts import FirmwareValue, PortQos

_NAME_WIDTH = 48
_COLUMNS = re.compile(r"Default|Current|Next Boot|New")


def parse_mlnx_qos(text: str) -> PortQos | None:
    """Parse the output of mlnx_qos. Returns None if the tool could not read the port."""
    trust = re.search(r"Priority trust state: (\w+)", text)
    pfc = re.search(r"^\s*enabled((?:[ \t]+[01]){8})", text, re.MULTILINE)
    if not (trust and pfc):
        return None
    return {
        "trust": trust[1],
        "pfc": [priority for priority, flag in enumerate(pfc[1].split()) if flag == "1"],
        "priorities": {
            str(int(dscp)): int(priority)
            for priority, values in re.findall(r"prio:(\d) dscp:([\d,]+)", text)
            for dscp in re.findall(r"\d+", values)
        },
    }


def parse_mlxconfig(text: str, names: Iterable[str] = ()) -> dict[str, FirmwareValue]:
    """Return, by setting, its value in each column: `current`, `next_boot` and so on.

    A long name touches its first value, and so is found only if it is among `names`.
    """
    for name in names:
        if len(name) >= _NAME_WIDTH:
            text = re.sub(rf"\b{re.escape(name)}(?![_ ])", f"{name} ", text)
    header = re.search(r"^Configurations:(.*)$", text, re.MULTILINE)
    if not header:
        return {}
    columns = [name.lower().replace(" ", "_") for name in _COLUMNS.findall(header[1])]
    rows = re.findall(r"^[* ]*(?:RO +)?([A-Z][A-Z0-9_]+) +(\S.*)$", text[header.end() :], re.MULTILINE)
    return {
        name: cast(FirmwareValue, dict(zip(columns, cells.split())))
        for name, cells in rows
        if len(cells.split()) == len(columns)
    }


def means(shown: str, wanted: str) -> bool:
    """Return whether a shown firmware value is the wanted one.

    The tools show `ETH(2)`, and take either half, and a number in decimal or hexadecimal.
    """
    return _spelling(wanted) in map(_spelling, re.split(r"[()]", shown))


def is_pending(value: FirmwareValue) -> bool:
    """Return whether it changes at the next boot. For some settings the tools cannot tell the current value."""
    return value.get("current") not in ("N/A", value.get("next_boot"))


def _spelling(value: str) -> str:
    return str(int(value, 16)) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", value) else value.lower()
