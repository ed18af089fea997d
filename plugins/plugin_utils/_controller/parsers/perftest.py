"""The output of perftest's bandwidth tests, such as `ib_write_bw`."""

from __future__ import annotations

import re
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from .pasted import plain_text

# Older releases print MiB/sec as MB/sec.
_GIGABITS = {"Gb/sec": 1.0, "MiB/sec": 2**20 * 8 / 1e9, "MB/sec": 2**20 * 8 / 1e9}
_ROW = re.compile(r"^\s*(\d+)\s+(\d+)\s+([\d.]+)\s+([\d.]+)\s+([\d.]+)\s*$", re.MULTILINE)


class Row(TypedDict):
    bytes: int
    iterations: int
    peak_gbps: float
    average_gbps: float
    mpps: float


class Run(TypedDict):
    device: str | None
    mtu: int | None
    results: list[Row]
    gbps: float  # of the largest message


def parse(given: object) -> Run:
    text = plain_text("ib_write_bw", given)
    header = re.search(r"BW average\[(Gb/sec|Mi?B/sec)\]", text)
    rows = {int(row[0]): row for row in _ROW.findall(text[header.end() :])} if header else {}
    if not (header and rows):
        last = (text.strip().splitlines() or ["nothing"])[-1].strip()
        raise InputError(
            f"The text holds no perftest result; it ends with {last[:120]!r}. Give all that the test printed."
        )
    scale = _GIGABITS[header[1]]
    results: list[Row] = [
        {
            "bytes": size,
            "iterations": int(count),
            "peak_gbps": float(peak) * scale,
            "average_gbps": float(average) * scale,
            "mpps": float(rate),
        }
        for size, (_, count, peak, average, rate) in sorted(rows.items())
    ]
    device, mtu = re.search(r"Device\s*: (\S+)", text), re.search(r"Mtu\s*: (\d+)", text)
    return {
        "device": device[1] if device else None,
        "mtu": int(mtu[1]) if mtu else None,
        "results": results,
        "gbps": results[-1]["average_gbps"],
    }
