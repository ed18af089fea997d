"""The cables of a run's hosts, and their grid on the page."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ....module_utils._gpufabric.checks.summary import RailSummary, Summary
from ....module_utils._gpufabric.common import natural_order
from ..cabling.files import moves_csv, topology_conf
from ..cabling.judge import find_moves
from ..cabling.model import Cable, labels_of
from .peers import group
from .slurm import node_names

DOCUMENTS = ("cables.csv", "topology.conf")
_HUE_STEP = 137  # degrees, which keeps leaves that follow each other far apart


class CableCell(NamedTuple):
    device: str
    text: str  # its leaf and port
    hue: int
    belongs_on: str | None  # the right leaf, if the cable is on a wrong one


def cables_of(summaries: dict[str, Summary]) -> list[Cable]:
    """Return the cables of all hosts.

    Rails are matched by their order on the PCI bus, so a host that lacks one is held only to its declared map.
    """
    cables = []
    for kind, peers in enumerate(group(summaries)):
        usual, __ = Counter(len(summary["rails"]) for summary in peers.values()).most_common(1)[0]
        for host, summary in peers.items():
            for place, rail in enumerate(_in_order(summary)):
                label = f"{kind} {place}" if len(summary["rails"]) == usual else f"{host} {rail['name']}"
                if far := rail["neighbour"]:
                    ends = (far["switch"], far["name"], far["port"], rail["declared_switch"])
                    cables.append(Cable(host, rail["name"], label, *ends))
    return cables


def documents(summaries: dict[str, Summary]) -> dict[str, str]:
    """Return, by name, the files that follow from the cables, if any rail knows its switch."""
    cables = cables_of(summaries)
    moves, nodes = find_moves(cables), node_names(summaries)
    return dict(zip(DOCUMENTS, (moves_csv(cables, moves), topology_conf(cables, moves, nodes)))) if cables else {}


def grid(summaries: dict[str, Summary]) -> dict[str, list[CableCell | None]]:
    """Return each host's cables in the order of its rails, with None where a rail's switch is unknown."""
    cables = cables_of(summaries)
    if not cables:
        return {}
    labels, targets = labels_of(cables), {move.cable: move.to for move in find_moves(cables)}
    leaves = sorted(labels, key=lambda leaf: natural_order(labels[leaf]))
    hues = {leaf: number * _HUE_STEP % 360 for number, leaf in enumerate(leaves)}
    cells = {}
    for cable in cables:
        target = labels.get(targets[cable], targets[cable]) if cable in targets else None
        text = f"{labels[cable.switch]} · {cable.port}"
        cells[cable.host, cable.device] = CableCell(cable.device, text, hues[cable.switch], target)
    return {
        host: [cells.get((host, rail["name"])) for rail in _in_order(summaries[host])]
        for host in sorted(summaries, key=natural_order)
    }


def _in_order(summary: Summary) -> list[RailSummary]:
    return sorted(summary["rails"], key=lambda rail: (rail["pci"] or "", natural_order(rail["name"])))
