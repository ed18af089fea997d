"""A benchmark's results for a terminal."""

from __future__ import annotations

from ..common import Data
from .text import paragraphs, table


def benchmark_text(host: str, report: Data) -> str:
    """The pings that this host sent, rails down and targets across; then each rail's transfers."""
    sent = [test for test in report["pings"] if test["from"][0] == host and test["kind"] != "across"]
    cells = {(test["from"][1], test["to"][1]): "ok" if test["passed"] else test["result"].upper() for test in sent}
    targets = list(dict.fromkeys(target for _, target in cells))
    peer = next((test["to"][0] for test in sent if test["kind"] == "peer"), "")
    pings = ([rail, *(cells.get((rail, target)) for target in targets)] for rail in report["rails"])
    transfers = [
        [
            own[1],
            " ".join(other),
            test["gbps"],
            test["least"],
            "GPU" if test["on_gpu"] else "host",
            "ok" if test["passed"] else "LOW",
        ]
        for test in report["transfers"]
        for own, other in ((test["from"], test["to"]), (test["to"], test["from"]))
        if own[0] == host
    ]
    return paragraphs(
        table([f"PING {peer}", *targets], pings) if sent else "",
        table(["RAIL", "WITH", "Gb/s", "LEAST", "MEMORY", "VERDICT"], transfers) if transfers else "",
    )
