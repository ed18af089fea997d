"""The geometry of the plot of every rail's bandwidth. Each rail number has a row, and each host a dot in it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..benchmark.ends import both_ways
from ..benchmark.model import Results

WIDTH, LEFT, RIGHT, TOP, ROW = 900, 64, 24, 22, 34
_TICKS = 8
_LABEL_WIDTH = 7  # of one character


class Dot(NamedTuple):
    x: float
    y: float
    label: str  # empty where it would cover another
    title: str


class Row(NamedTuple):
    title: str
    y: float  # of its top


class Plot(NamedTuple):
    height: int
    rows: list[Row]
    ticks: list[tuple[float, str]]
    limits: list[tuple[float, str]]
    dots: str  # of the rails that passed, as an SVG path
    outliers: list[Dot]
    rails: int


class _Result(NamedTuple):
    host: str
    rail: str
    number: int
    gbps: float
    least: float
    is_slow: bool


def plot(benchmarks: Mapping[str, Results]) -> Plot | None:
    results = [result for host, benchmark in benchmarks.items() for result in _best_results(host, benchmark)]
    if not results:
        return None
    step = _step(max(max(result.gbps, result.least) for result in results) or 1)
    end = step * math.floor(max(max(result.gbps, result.least) for result in results) / step + 1)
    rows = max(result.number for result in results) + 1
    places = {host: (position + 0.5) / len(benchmarks) for position, host in enumerate(benchmarks)}

    def x(gbps: float) -> float:
        return round(LEFT + gbps / end * (WIDTH - LEFT - RIGHT), 1)

    def y(result: _Result) -> float:
        return round(TOP + ROW * (result.number + 0.15 + 0.7 * places[result.host]), 1)

    outliers: list[Dot] = []
    for result in sorted((result for result in results if result.is_slow), key=lambda result: result.gbps):
        dot = Dot(x(result.gbps), y(result), result.host, f"{result.host} {result.rail}: {result.gbps:g} Gb/s")
        room = _LABEL_WIDTH * len(result.host) + 16
        is_crowded = any(
            other.label and abs(other.x - dot.x) < room and abs(other.y - dot.y) < 12 for other in outliers
        )
        outliers.append(dot._replace(label="") if is_crowded else dot)
    return Plot(
        TOP + ROW * rows + 40,
        [Row(f"Rail {number}", TOP + ROW * number) for number in range(rows)],
        [(x(step * number), f"{step * number:g}") for number in range(round(end / step) + 1)],
        [(x(least), f"{least:.4g}") for least in sorted({float(f"{result.least:.3g}") for result in results})[:3]],
        "".join(f"M{x(result.gbps)} {y(result)}h0" for result in results if not result.is_slow),
        outliers,
        len(results),
    )


def _best_results(host: str, benchmark: Results) -> list[_Result]:
    """Return each rail's best result.

    A rail's best transfer is its own result, as a slow partner holds it back in the others.
    """
    best: dict[str, _Result] = {}
    for test in benchmark["transfers"]:
        for end, __ in both_ways(test):
            gbps = test["gbps"] or 0
            if end.host == host and (end.rail not in best or gbps > best[end.rail].gbps):
                number = benchmark["rails"].index(end.rail)
                best[end.rail] = _Result(host, end.rail, number, gbps, test["least"], not test["passed"])
    return list(best.values())


def _step(highest: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(highest / _TICKS))
    return next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * _TICKS >= highest)
