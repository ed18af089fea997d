"""Which hosts are alike enough to be compared with each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from ....module_utils._gpufabric.checks.summary import Summary

Hosts = dict[str, Summary]


class _Shape(NamedTuple):
    gpus: tuple[str, ...]
    rail_kind: str


def group(summaries: Hosts) -> list[Hosts]:
    shapes: dict[_Shape, Hosts] = defaultdict(dict)
    for host, summary in summaries.items():
        if summary["rails"]:
            shapes[_Shape(tuple(sorted(summary["gpus"])), summary["rails"][0]["kind"])][host] = summary
    ports = {shape: Counter(map(_like_ports, hosts.values())).most_common(1)[0][0] for shape, hosts in shapes.items()}
    groups: dict[_Shape, Hosts] = defaultdict(dict)
    for shape, hosts in shapes.items():
        fuller = [other for other in shapes if _has_more_gpus(other, shape) and len(shapes[other]) >= len(hosts)]
        for host, summary in hosts.items():
            # A lost GPU leaves its NIC behind, where a smaller server has fewer of both.
            homes = (
                [] if summary["gpus_settled"] else [other for other in fuller if ports[other] == _like_ports(summary)]
            )
            groups[max(homes, key=lambda other: len(other.gpus), default=shape)][host] = summary
    return [alike for hosts in groups.values() for alike in _by_wiring(hosts)]


def _has_more_gpus(one: _Shape, other: _Shape) -> bool:
    has_all = not Counter(other.gpus) - Counter(one.gpus)
    return one.rail_kind == other.rail_kind and has_all and len(one.gpus) > len(other.gpus)


def _like_ports(summary: Summary) -> int:
    """Return how many ports are of the rails' kind, chosen or not."""
    kind = summary["rails"][0]["kind"]
    return sum(port["kind"] == kind for branch in summary["layout"] for port in branch["ports"])


def _by_wiring(hosts: Hosts) -> list[Hosts]:
    """Group the hosts by the number and rate of their rails.

    Sixteen rails of 200 Gb/s are as good as eight of 400, and another design.
    """
    wiring = {
        host: (len(summary["rails"]), max(rail["rate"] or 0 for rail in summary["rails"]))
        for host, summary in hosts.items()
    }
    usual_count, usual_rate = Counter(wiring.values()).most_common(1)[0][0]
    groups: dict[int, Hosts] = defaultdict(dict)
    for host, (count, rate) in wiring.items():
        is_as_good = rate > 0 and count * rate == usual_count * usual_rate
        groups[count if is_as_good else usual_count][host] = hosts[host]
    return list(groups.values())
