"""A whole InfiniBand fabric, judged from what `ibnetdiscover` printed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._gpufabric.common import counted
from ....module_utils._gpufabric.findings import Finding, FindingData, finding, worst_first
from ..parsers.ibnetdiscover import LANE_RATES, Fabric, Link
from . import files, judge
from .model import Cable, switch_labels

Declared = dict[str, dict[str, str]]  # by host and device, a switch


class Judgement(TypedDict):
    findings: list[FindingData]
    csv: str
    topology_conf: str


def judge_fabric(fabric: Fabric, declared: Declared) -> Judgement:
    adapters = _named_adapters(fabric)
    cables = sorted(_cables(fabric, adapters, declared))
    moves = judge.find_moves(cables)
    found = [item for __, item in judge.findings(cables, moves)]
    found += [*_slow_links(fabric), *_unjudged(fabric, adapters, declared)]
    return {
        "findings": [item.to_data() for item in worst_first(found)],
        "csv": files.moves_csv(cables, moves),
        "topology_conf": files.topology_conf(cables, moves, {cable.host: cable.host for cable in cables}),
    }


def _named_adapters(fabric: Fabric) -> dict[str, tuple[str, str]]:
    """Return, by GUID, the host and device of each whose description is those two words and no other's."""
    adapters = {guid: node.description.split() for guid, node in fabric.nodes.items() if node.kind == "Ca"}
    bearers = Counter(tuple(words) for words in adapters.values())
    return {
        guid: (words[0], words[1]) for guid, words in adapters.items() if len(words) == 2 and bearers[tuple(words)] == 1
    }


def _cables(fabric: Fabric, adapters: dict[str, tuple[str, str]], declared: Declared) -> Iterator[Cable]:
    for link in fabric.links:
        if link.node in adapters and fabric.nodes[link.peer].kind == "Switch":
            host, device = adapters[link.node]
            own = declared.get(host, {})
            wanted = own.get(f"{device}:{link.port}", own.get(device))
            name = device if link.port == 1 else f"{device}:{link.port}"
            yield Cable(host, name, name, link.peer, fabric.nodes[link.peer].description, str(link.peer_port), wanted)


def _slow_links(fabric: Fabric) -> Iterator[Finding]:
    """Report links that are slower than most links of their kind.

    Links are alike if they join the same two models.
    """
    labels = switch_labels((guid, node.description) for guid, node in fabric.nodes.items())
    alike: dict[tuple[str, ...], list[Link]] = defaultdict(list)
    for link in fabric.links:
        near, far = fabric.nodes[link.node], fabric.nodes[link.peer]
        # Each link stands twice. A host's end comes first.
        if (near.kind, link.node, link.port) < (far.kind, link.peer, link.peer_port) and link.speed in LANE_RATES:
            alike[tuple(sorted((near.model, far.model)))].append(link)
    for links in alike.values():
        counts = Counter((link.width, link.speed) for link in links)
        width, speed = max(counts, key=lambda mode: (counts[mode], mode[0] * LANE_RATES[mode[1]]))
        for link in links:
            if link.width * LANE_RATES[link.speed] < width * LANE_RATES[speed]:
                subject = labels[link.node]
                if fabric.nodes[link.node].kind == "Switch" or link.port > 1:
                    subject += f" port {link.port}"
                message = (
                    f"Its link to {labels[link.peer]} port {link.peer_port} runs at {link.width}x {link.speed},"
                    f" against {width}x {speed} on {counted(counts[width, speed], 'like link')}."
                )
                yield finding("rate_low", subject, message, "Reseat or replace the cable, and check both ports' speed.")


def _unjudged(fabric: Fabric, adapters: dict[str, tuple[str, str]], declared: Declared) -> Iterator[Finding]:
    nameless = [
        node.description
        for guid, node in fabric.nodes.items()
        if node.kind == "Ca" and guid not in adapters and "Aggregation Node" not in node.description
    ]
    if nameless:
        message = (
            f"The cabling of {counted(len(nameless), 'adapter')} is not judged, as a description such as"
            f" {nameless[0]!r} names no one host and device."
        )
        yield finding(
            "unreadable",
            "node descriptions",
            message,
            "Run `ansible-playbook gpufabric.rdma.infiniband`, or rdma-ndd, on them.",
        )
    present = set(adapters.values())
    for host, own in declared.items():
        for device in own:
            if (host, device.partition(":")[0]) not in present:
                message = "It is in the declared map, and not on the fabric."
                yield finding("rail_missing", f"{host} {device}", message, "Check its cable, and its name in the map.")
