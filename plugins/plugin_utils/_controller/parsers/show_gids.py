"""The output of `show_gids`, whole or through grep."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import Data, parse_gid
from .pasted import Pasted

_HEADER = re.compile(r"DEV\s+PORT\s+INDEX\s+GID\s+IPv4\s+VER\s+DEV|[-\s]+")
_ROW = re.compile(
    r"(\S+)\s+([0-9]+)\s+([0-9]+)\s+((?:[0-9a-f]{4}:){7}[0-9a-f]{4})\s+(?:[0-9.]+\s+)?v([12])(?:\s+(\S+))?"
)


def parse(text: object) -> list[Data]:
    pasted = Pasted("show_gids", text)
    entries: list[Data] = []
    slots: set[tuple[str, ...]] = set()
    for line in pasted.lines:
        if total := re.fullmatch(r"n_gids_found=([0-9]+)", line.text):
            if int(total[1]) != len(entries):
                pasted.refuse(line, f"follows {len(entries)} entries, so some are missing")
        elif not _HEADER.fullmatch(line.text):
            row = _ROW.fullmatch(line.text)
            if row is None:
                pasted.foreign(line)
            if row.group(1, 2, 3) in slots:
                pasted.repeated(line, f"index {row[3]} of {row[1]}")
            slots.add(row.group(1, 2, 3))
            address = parse_gid(row[4])
            place = {"device": row[1], "port": int(row[2]), "index": int(row[3])}
            entries.append(
                {
                    **place,
                    "gid": row[4],
                    "address": str(address),
                    "version": int(row[5]),
                    "netdev": row[6],
                    "routable": not address.is_link_local,
                }
            )
    # With its header the output is whole, and then it ends with the count.
    if _HEADER.fullmatch(pasted.lines[0].text) and not pasted.lines[-1].text.startswith("n_gids_found="):
        pasted.refuse(pasted.lines[-1], "is the last, but n_gids_found should follow")
    return entries
