"""The output of nccl-tests, old and new, with NCCL's own log mixed in."""

from __future__ import annotations

import re
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from .pasted import plain_text

_HEADER = re.compile(r"#\s+size\s+count\s+type\b")
_RANK = re.compile(r"#\s+Rank\s+\d+\b.*? on\s+(\S+)\s+device")
_NUMBER = re.compile(r"[0-9.]+(e[-+]?[0-9]+)?")


class Row(TypedDict):
    bytes: int
    busbw: float
    in_place_busbw: float


class Run(TypedDict):
    name: str | None
    ranks: int | None
    hosts: list[str]
    results: list[Row]
    complete: bool
    wrong: int
    average_busbw: float | None
    largest_bytes: int | None
    busbw: float | None  # of the largest message


def empty_run(name: str | None, host_of_each_rank: list[str]) -> Run:
    return {
        "name": name,
        "ranks": len(host_of_each_rank) or None,
        "hosts": list(dict.fromkeys(host_of_each_rank)),
        "results": [],
        "complete": False,
        "wrong": 0,
        "average_busbw": None,
        "largest_bytes": None,
        "busbw": None,
    }


def parse(given: object) -> list[Run]:
    """One entry for each test in the text."""
    runs: list[Run] = []
    name, hosts, columns = None, [], []
    for line in map(str.strip, plain_text("nccl-tests", given).splitlines()):
        if match := re.match(r"# Collective test starting: (\S+)", line):
            name = match[1]
        elif match := _RANK.match(line):
            hosts.append(match[1])
        elif _HEADER.match(line):
            columns = line.split()[1:]
            runs.append(empty_run(name, hosts))
            name, hosts = None, []
        elif runs:
            _read_line(runs[-1], line, columns)
    if not runs:
        raise InputError("The text holds no nccl-tests table. Give all that the test printed.")
    for run in runs:
        if run["results"]:
            largest = max(run["results"], key=lambda row: row["bytes"])
            run.update({"largest_bytes": largest["bytes"], "busbw": largest["busbw"]})
    return runs


def _read_line(run: Run, line: str, columns: list[str]) -> None:
    if match := re.match(r"# Out of bounds values\s*: (\d+)", line):
        run["wrong"] = max(run["wrong"], int(match[1]))
    elif match := re.match(r"# Avg bus bandwidth\s*: ([0-9.]+)", line):
        run.update({"complete": True, "average_busbw": float(match[1])})
    elif match := re.match(r"(\d+)\s+\d+\s+[a-z]\w*\s+(?:[a-z]+\s+)?(.*)", line):
        # The redop can be blank, so the measurements are counted from after it.
        names = [column for column in columns[3:] if column != "redop"]
        cells = list(zip(names, match[2].split()))
        speeds = [float(cell) for column, cell in cells if column == "busbw" and _NUMBER.fullmatch(cell)]
        if len(cells) == len(names) and speeds:
            run["wrong"] += sum(int(cell) for column, cell in cells if column == "#wrong" and cell.isdecimal())
            run["results"].append({"bytes": int(match[1]), "busbw": speeds[0], "in_place_busbw": speeds[-1]})
