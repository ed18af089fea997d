"""The cables of a run's hosts, and their grid on the page."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ....module_utils._gpufabric.checks.summary import RailSummary, Summary
from ....module_utils._gpufabric.common import natural_order
from ..cabling.files import moves_csv, topology_conf
from ..cabling.judge import find_moves
from ..cabling.model import Cable, labels_of
from .markup import Markup, table, tag
from .peers import group

DOCUMENTS = ("cables.csv", "topology.conf")
_HUE_STEP = 137  # degrees, which keeps leaves that follow each other far apart


def cables_of(summaries: dict[str, Summary]) -> list[Cable]:
    """Rails are matched by their order on the PCI bus, so a host that lacks one is held only to its declared map."""
    cables = []
    for kind, peers in enumerate(group(summaries)):
        usual, _ = Counter(len(summary["rails"]) for summary in peers.values()).most_common(1)[0]
        for host, summary in peers.items():
            for place, rail in enumerate(_in_order(summary)):
                label = f"{kind} {place}" if len(summary["rails"]) == usual else f"{host} {rail['name']}"
                if far := rail["neighbour"]:
                    ends = (far["switch"], far["name"], far["port"], rail["declared_switch"])
                    cables.append(Cable(host, rail["name"], label, *ends))
    return cables


def documents(summaries: dict[str, Summary]) -> dict[str, str]:
    """By name, the files that follow from the cables, if any rail knows its switch."""
    cables = cables_of(summaries)
    moves, users = find_moves(cables), Counter(summary["node"] for summary in summaries.values())
    # Slurm's names are unique, so hosts such as gpu1.rack1 and gpu1.rack2 cannot go by their short names there.
    nodes = {host: summary["node"] if users[summary["node"]] == 1 else host for host, summary in summaries.items()}
    return dict(zip(DOCUMENTS, (moves_csv(cables, moves), topology_conf(cables, moves, nodes)))) if cables else {}


def grid(summaries: dict[str, Summary]) -> Iterator[Markup]:
    cables = cables_of(summaries)
    if not cables:
        return
    labels, targets = labels_of(cables), {move.cable: move.to for move in find_moves(cables)}
    leaves = sorted(labels, key=lambda leaf: natural_order(labels[leaf]))
    hues = {leaf: number * _HUE_STEP % 360 for number, leaf in enumerate(leaves)}
    by_host: dict[str, dict[str, Cable]] = defaultdict(dict)
    for cable in cables:
        by_host[cable.host][cable.device] = cable

    def cell(cable: Cable | None) -> Markup:
        if cable is None:
            return tag("td", "unknown", class_="absent")
        shown, title = f"{labels[cable.switch]} · {cable.port}", cable.device
        style = f"--hue: {hues[cable.switch]}"
        if cable not in targets:
            return tag("td", shown, class_="leaf", style=style, title=title)
        title += f" belongs on {labels.get(targets[cable], targets[cable])}"
        return tag("td", f"✕ {shown}", class_="leaf astray", style=style, title=title)

    rows = [
        [tag("th", host, scope="row"), *(cell(by_host[host].get(rail["name"])) for rail in _in_order(summaries[host]))]
        for host in sorted(summaries, key=natural_order)
    ]
    yield tag("h2", "Cabling")
    yield table(["Host", *(f"Rail {number}" for number in range(max(map(len, rows)) - 1))], rows, "map cables")
    yield tag(
        "p", "Each rail's leaf and port, coloured by leaf. ✕ marks a cable that cables.csv moves.", class_="aside"
    )


def _in_order(summary: Summary) -> list[RailSummary]:
    return sorted(summary["rails"], key=lambda rail: (rail["pci"] or "", natural_order(rail["name"])))
