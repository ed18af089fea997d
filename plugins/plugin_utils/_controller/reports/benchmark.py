"""A benchmark's results for a terminal."""

from __future__ import annotations

import statistics

from ....module_utils._gpufabric.output.text import paragraphs, table
from ..benchmark.ends import both_ways
from ..benchmark.isolation import GroupRun, is_fast
from ..benchmark.model import Results


def benchmark_text(host: str, results: Results) -> str:
    return paragraphs(_pings(host, results), _transfers(host, results))


def search_text(rounds: list[list[GroupRun]]) -> str:
    rows = []
    for number, runs in enumerate(rounds, 1):
        results = [run["busbw"] or 0 for run in runs]
        rows.append(
            [number, len(runs), sum(not is_fast(run) for run in runs), min(results), statistics.median(results)]
        )
    return table(["ROUND", "GROUPS", "SLOW", "LOWEST GB/s", "MEDIAN GB/s"], rows) if rows else ""


def _pings(host: str, results: Results) -> str:
    """Return the table of the pings that this host sent, with a row for each rail."""
    sent = [test for test in results["pings"] if test["from"][0] == host and test["kind"] != "across"]
    if not sent:
        return ""
    cells = {(test["from"][1], test["to"][1]): "ok" if test["passed"] else test["result"].upper() for test in sent}
    targets = list(dict.fromkeys(target for __, target in cells))
    peer = next((test["to"][0] for test in sent if test["kind"] == "peer"), "")
    rows = ([rail, *(cells.get((rail, target)) for target in targets)] for rail in results["rails"])
    return table([f"PING {peer}", *targets], rows)


def _transfers(host: str, results: Results) -> str:
    rows = []
    for test in results["transfers"]:
        memory = "GPU" if test["on_gpu"] else "host"
        verdict = "ok" if test["passed"] else "LOW"
        for own, other in both_ways(test):
            if own.host == host:
                rows.append(
                    [own.rail, f"{other.host} {other.rail}", test["gbps"], round(test["least"], 2), memory, verdict]
                )
    return table(["RAIL", "WITH", "Gb/s", "LEAST", "MEMORY", "VERDICT"], rows) if rows else ""
