"""The output of `mlnx_qos`, and of `mlxconfig` or `mstconfig`."""

from __future__ import annotations

import re
from typing import cast

from .facts import FirmwareValue, PortQos

_COLUMNS = re.compile(r"Default|Current|Next Boot|New")


def parse_mlnx_qos(text: str) -> PortQos | None:
    """None if the tool could not read the port."""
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


def parse_mlxconfig(text: str) -> dict[str, FirmwareValue]:
    """By setting, its value in each column: `current`, `next_boot` and so on."""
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
    """The tools show `ETH(2)`, and take either half."""
    return wanted.lower() in re.split(r"[()]", shown.lower())
