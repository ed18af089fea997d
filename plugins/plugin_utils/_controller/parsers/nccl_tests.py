"""The output of nccl-tests, old and new, with NCCL's own log mixed in."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from .interleaved import program_lines
from .pasted import Line, read_lines, refuse

_TOOL = "nccl-tests"
_HEADER = re.compile(r"#\s+size\s+count\s+type\b")
_RANK = re.compile(r"#\s+Rank\s+(\d{1,7})\b[^#]{1,80}? on\s+(\S+)\s+device")
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")
_CELL = re.compile(rf"-?({_NUMBER.pattern}|nan|inf)|N/A")
_TYPE = r"(?:u?int\d*|half|b?float\d*|double|char|fp?8\w*)"
# The redop can be blank, so the measurements are counted from after it.
_ROW = re.compile(rf"(?<!\S)(\d{{1,20}})\s+\d{{1,20}}\s+{_TYPE}\b\s*(?:[a-z]+\s+)?(.*)")
_RANK_LABEL = re.compile(r"\[\d+\]")  # `mpiexec -l` puts it before each write, and a row takes three
_START_OF_ROW = re.compile(r"\s*\d+(\s+\d+|\s*$)")
_MENDABLE = re.compile(r"\s*(\d|#\s+(Rank|size|Out|Avg))")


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


def parse(given: object) -> list[Run]:
    """Return one entry for each test in the text."""
    readers: dict[str, _Reader] = defaultdict(_Reader)
    tables: list[_Table] = []
    for line in program_lines(read_lines(_TOOL, given), _MENDABLE):
        text = line.text.strip()
        if _HEADER.match(text):
            tables.append(readers[line.source].begin_table(line))
        elif tables and _ROW.search(text) and not readers[line.source].open_tables:
            refuse(_TOOL, line, "is a row of no table: that of a second run has lost its header")
        else:
            readers[line.source].read(line._replace(text=text))
    if not tables:
        raise InputError("The text holds no nccl-tests table. Give all that the test printed.")
    return [table.finished() for table in tables]


@dataclass
class _Table:
    run: Run
    columns: list[str]  # those after the redop

    def add(self, size: int, cells: list[str]) -> bool:
        """Return whether the cells fit the columns."""
        names = [name for name in self.columns if name != "timestamp"]
        own, rest = cells[: len(names)], cells[len(names) :]
        has_stray_number = rest and names == self.columns and _CELL.fullmatch(rest[0])
        speeds = [cell for name, cell in zip(names, own) if name == "busbw"]
        is_whole = len(own) == len(names) and all(map(_CELL.fullmatch, own)) and not has_stray_number
        if not (is_whole and speeds and all(map(_NUMBER.fullmatch, speeds))):
            return False
        self.run["wrong"] += sum(int(cell) for name, cell in zip(names, own) if name == "#wrong" and cell.isdecimal())
        self.run["results"].append({"bytes": size, "busbw": float(speeds[0]), "in_place_busbw": float(speeds[-1])})
        return True

    def finished(self) -> Run:
        if self.run["results"]:
            largest = max(self.run["results"], key=lambda row: row["bytes"])
            self.run.update({"largest_bytes": largest["bytes"], "busbw": largest["busbw"]})
        return self.run


@dataclass
class _Reader:
    """Of the lines of one source. Ranks that their launcher has not joined print a table each, all at once."""

    name: str | None = None
    rank_lists: list[dict[int, str]] = field(default_factory=list)  # each rank's host, for each table that is to come
    open_tables: list[_Table] = field(default_factory=list)
    expects_more_tables: bool = False
    rows_seen: int = 0  # since the last header
    broken_row: Line | None = None

    def begin_table(self, line: Line) -> _Table:
        if line.text.split().count("busbw") < 2:
            refuse(_TOOL, line, "is a header that is wrapped or cut off", "Give the log file, not a terminal's screen.")
        if self.rows_seen or not self.expects_more_tables:
            self.open_tables = []
        ranks = self.rank_lists.pop(0) if self.rank_lists else {}
        run: Run = {
            "name": self.name,
            "ranks": max(ranks) + 1 if ranks else None,  # people cut the list short
            "hosts": list(dict.fromkeys(ranks.values())),
            "results": [],
            "complete": False,
            "wrong": 0,
            "average_busbw": None,
            "largest_bytes": None,
            "busbw": None,
        }
        self.open_tables.append(_Table(run, [name for name in line.text.split()[4:] if name != "redop"]))
        self.name, self.rows_seen, self.broken_row, self.expects_more_tables = None, 0, None, bool(self.rank_lists)
        return self.open_tables[-1]

    def read(self, line: Line) -> None:
        if match := re.match(r"# Collective test starting: (\S+)", line.text):
            self.name = match[1]
        elif match := _RANK.match(line.text):
            if not self.rank_lists or int(match[1]) in self.rank_lists[-1]:
                self.rank_lists.append({})
            self.rank_lists[-1][int(match[1])] = match[2]
        elif not self.open_tables:
            return
        elif match := re.match(r"# Out of bounds values\s*: (\d{1,20})", line.text):
            run = self.open_tables[0].run
            run["wrong"] = max(run["wrong"], int(match[1]))
        elif match := re.match(rf"# Avg bus bandwidth\s*: ({_NUMBER.pattern})(?!\S)", line.text):
            self._require_no_broken_row()
            self.open_tables.pop(0).run.update({"complete": True, "average_busbw": float(match[1])})
        elif row := _ROW.search(line.text):
            self._read_row(line, int(row[1]), _RANK_LABEL.sub(" ", row[2]).split())
        elif _START_OF_ROW.fullmatch(line.text):
            self.broken_row = self.broken_row or line

    def _read_row(self, line: Line, size: int, cells: list[str]) -> None:
        self._require_no_broken_row()
        table = self.open_tables[self.rows_seen % len(self.open_tables)]
        self.rows_seen += 1
        if not table.add(size, cells):
            self.broken_row = line
            return
        own, first = table.run["results"], self.open_tables[0].run["results"]
        if own[-1:] != first[len(own) - 1 : len(own)]:
            remedy = "Have the launcher join the ranks, or label each line as `srun --label` does."
            refuse(_TOOL, line, "is from one of several runs that print at once, and cannot be told apart", remedy)

    def _require_no_broken_row(self) -> None:
        """Refuse a row that is cut short.

        Only a run that broke off may end in half a row.
        """
        if self.broken_row:
            remedy = "Send other output elsewhere, as NCCL_DEBUG_FILE does with NCCL's log, or repair the line."
            refuse(_TOOL, self.broken_row, "is a row that is cut off or torn by other output", remedy)
