"""Which cables are on the wrong leaf: by the operator's map, or else by what neighbouring hosts do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.findings import Finding, finding
from .model import Cable, Move, labels_of, short_name

# Below this share of cables that agree, the fabric is taken as not built by rails.
_ALIGNED_SHARE = 0.75
# Where several rails share a leaf, cables agree by chance far more often.
_ALIGNED_SHARE_OF_FEW_LEAVES = 0.9
_FEWEST_HOSTS_OF_FEW_LEAVES = 4

Leaves = tuple[str, ...]  # those that one host meets, sorted, each as often as it does


def find_moves(cables: list[Cable]) -> list[Move]:
    places = {**_places_by_majority(cables), **_declared_places(cables)}
    return _with_swaps(
        [Move(cable, places[cable]) for cable in cables if places.get(cable, cable.switch) != cable.switch]
    )


def findings(cables: list[Cable], moves: list[Move]) -> Iterator[tuple[list[Cable], Finding]]:
    """Yield each finding with the cables that it is about. A swap is one finding."""
    labels = labels_of(cables)

    def place(cable: Cable) -> str:
        return f"{labels[cable.switch]} port {cable.port}"

    for cable, to, swap in moves:
        own = f"{cable.host} {cable.device}"
        if swap is None:
            message = f"{own} is on {place(cable)}, and belongs on {labels.get(to, to)}."
            yield [cable], finding("rail_miscabled", own, message, "Move the cable.")
        elif cable[:2] < swap[:2]:
            other = f"{swap.host} {swap.device}"
            message = (
                f"Two cables are swapped: {own} is on {place(cable)} and belongs on {labels[to]}, and {other} is on"
                f" {place(swap)} and belongs on {labels[cable.switch]}."
            )
            yield [cable, swap], finding("rail_miscabled", listed([own, other]), message, "Swap the two cables.")


def _declared_places(cables: list[Cable]) -> dict[Cable, str]:
    by_name = {name: cable.switch for cable in cables for name in _names(cable)}
    return {
        cable: cable.switch
        if cable.declared.lower() in _names(cable)
        else by_name.get(cable.declared.lower(), cable.declared)
        for cable in cables
        if cable.declared
    }


def _names(cable: Cable) -> set[str]:
    """Return what an operator may call the cable's switch."""
    name = short_name(cable.switch_name)
    known_as = (cable.switch, f"0x{cable.switch.replace(':', '')}", cable.switch_name, name, name.partition(".")[0])
    return {each.lower() for each in known_as}


def _places_by_majority(cables: list[Cable]) -> dict[Cable, str]:
    by_host = defaultdict(list)
    for cable in cables:
        by_host[cable.host].append(cable)
    by_leaves: dict[Leaves, list[Cable]] = defaultdict(list)
    for own in by_host.values():
        by_leaves[tuple(sorted(cable.switch for cable in own))] += own
    places = {}
    for leaves, similar in _similar_sets(list(by_leaves)).items():
        usual = _usual_leaves([cable for other in similar for cable in by_leaves[other]])
        places.update({cable: usual[cable.rail] for cable in by_leaves[leaves] if cable.rail in usual})
    return places


def _similar_sets(sets: list[Leaves]) -> dict[Leaves, list[Leaves]]:
    """Group the hosts that are neighbours.

    Hosts are neighbours if they share most of their leaves, on whichever rails.
    """
    counts = {leaves: Counter(leaves) for leaves in sets}
    by_leaf = defaultdict(list)
    for leaves in sets:
        for leaf in counts[leaves]:
            by_leaf[leaf].append(leaves)
    similar = {}
    for leaves in sets:
        shared: Counter[Leaves] = Counter()
        for leaf, count in counts[leaves].items():
            for other in by_leaf[leaf]:
                shared[other] += min(count, counts[other][leaf])
        similar[leaves] = [other for other, count in shared.items() if 2 * count > max(len(leaves), len(other))]
    return similar


def _usual_leaves(cables: list[Cable]) -> dict[str, str]:
    """Return, by rail, the leaf that most of these hosts meet. Empty unless they are built by rails."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for cable in cables:
        votes[cable.rail][cable.switch] += 1
    usual, agreeing = {}, 0
    for rail, leaves in votes.items():
        leaf, count = leaves.most_common(1)[0]
        if count > 1 and 2 * count > sum(leaves.values()):
            usual[rail] = leaf
            agreeing += count
    leaf_count, host_count = len(set(usual.values())), len({cable.host for cable in cables})
    if leaf_count == len(usual):
        is_by_rails = agreeing >= _ALIGNED_SHARE * len(cables)
    else:
        is_by_rails = host_count >= _FEWEST_HOSTS_OF_FEW_LEAVES and agreeing >= _ALIGNED_SHARE_OF_FEW_LEAVES * len(
            cables
        )
    return usual if is_by_rails and leaf_count > 1 else {}


def _with_swaps(moves: list[Move]) -> list[Move]:
    partners: dict[Cable, Cable] = {}
    for within_a_host in (True, False):  # the likelier mistake first
        waiting: dict[tuple[str, str, str], list[Cable]] = defaultdict(list)
        for cable, to, __ in moves:
            host = cable.host if within_a_host else ""
            if cable in partners:
                continue
            if opposite := waiting[host, to, cable.switch]:
                other = opposite.pop()
                partners.update({cable: other, other: cable})
            else:
                waiting[host, cable.switch, to].append(cable)
    return [move._replace(swap=partners.get(move.cable)) for move in moves]
