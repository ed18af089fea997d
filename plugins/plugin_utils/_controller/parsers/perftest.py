"""The output of perftest's bandwidth tests, such as `ib_write_bw`."""

from __future__ import annotations

import re
from collections import Counter
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from .interleaved import program_lines
from .pasted import Line, read_lines, refuse

_TOOL = "ib_write_bw"
# Older releases print MiB/sec as MB/sec.
_GIGABITS = {"Gb/sec": 1.0, "MiB/sec": 2**20 * 8 / 1e9, "MB/sec": 2**20 * 8 / 1e9}
_HEADER = re.compile(r"BW average\[(Gb/sec|Mi?B/sec)\]")
_DECIMAL = r"\d{1,20}(?:\.\d{1,20})?"
_ROW = re.compile(rf"(\d{{1,20}})\s+(\d{{1,20}})\s+({_DECIMAL})\s+({_DECIMAL})\s+({_DECIMAL})(?:\s+\d+\.\d+)*")
_LIKE_A_ROW = re.compile(r"^\s*\d+(\s+\d|\s*$)|(?<!\S)\d+\s+\d+\s+\d+\.\d+\s+\d+\.\d")
# The rulers, the title, the settings, the addresses and the table's header.
_OF_THE_REPORT = re.compile(r"^-+$|BW Test$|\s: |^PCIe relax order:|^(local address|remote address|GID):|^#bytes")
_ONE_RUN = "Give one run at a time."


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
    """Parse the output of a perftest run.

    The server and the client each print the table, so the text may hold it twice.
    """
    lines = list(program_lines(read_lines(_TOOL, given), re.compile(r"\s*\d")))
    rows, tables = _rows(lines)
    if not rows:
        last = lines[-1].text.strip() if lines else "nothing"
        raise InputError(
            f"The text holds no perftest result; it ends with {last[:120]!r}. Give all that the test printed."
        )
    devices = [(line, match[1]) for line in lines if (match := re.search(r"\bDevice\s*: (\S+)", line.text))]
    if len(devices) > tables and len({name for __, name in devices}) > 1:
        refuse(_TOOL, devices[1][0], "begins a second run, and one of the runs has no result", _ONE_RUN)
    mtus = [int(match[1]) for line in lines if (match := re.search(r"\bMtu\s*: (\d{1,5})\b", line.text))]
    return {
        "device": devices[0][1] if devices else None,
        "mtu": mtus[0] if mtus else None,
        "results": rows,
        "gbps": rows[-1]["average_gbps"],
    }


def errors(output: str) -> str:
    """Return, as one line, what a failed run printed besides its usual report.

    The last lines would not do: in a pipe the report is buffered, so it comes after the errors.
    """
    lines = (line.strip() for line in output.splitlines())
    return " ".join(line for line in lines if line and not _OF_THE_REPORT.search(line))


def _rows(lines: list[Line]) -> tuple[list[Row], int]:
    """Return those that every table agrees on, by size, and how many tables there are."""
    headers: list[Line] = []
    rows: dict[int, Row] = {}
    printed: Counter[int] = Counter()
    scale = 1.0
    for line in lines:
        if header := _HEADER.search(line.text):
            headers.append(line)
            scale = _GIGABITS[header[1]]
        elif headers and (cells := _ROW.fullmatch(line.text.strip())):
            row = _row(cells, scale)
            printed[row["bytes"]] += 1
            if rows.setdefault(row["bytes"], row) != row:
                refuse(_TOOL, line, f"is a second result for {row['bytes']} bytes, as of another run", _ONE_RUN)
        elif headers and _LIKE_A_ROW.search(line.text):
            refuse(_TOOL, line, "is a row that is cut off or torn by other output")
    if rows and printed[max(rows)] < len(headers):
        refuse(_TOOL, headers[1], "begins a second table, and the two do not end with one size", _ONE_RUN)
    return [rows[size] for size in sorted(rows)], len(headers)


def _row(cells: re.Match[str], scale: float) -> Row:
    return {
        "bytes": int(cells[1]),
        "iterations": int(cells[2]),
        "peak_gbps": float(cells[3]) * scale,
        "average_gbps": float(cells[4]) * scale,
        "mpps": float(cells[5]),
    }
