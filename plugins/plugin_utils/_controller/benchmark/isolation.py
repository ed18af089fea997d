"""The search's rounds of nccl-tests: how their results are judged, and what the search has found."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError, counted, listed
from ....module_utils._gpufabric.findings import VERIFY, Finding, finding
from ....module_utils._gpufabric.settings.variables import Settings
from ..parsers import nccl_tests
from ..ranges import host_ranges
from .collective import capacity_of, least_busbw
from .model import FEWEST_FOR_A_MEDIAN, Hosts
from .search import Culprits, Group, Leaves, search


class GroupRun(TypedDict):
    hosts: list[str]
    busbw: float | None  # None if the run failed
    least: float


def busbw_of(output: str) -> float | None:
    try:
        run = nccl_tests.parse(output)[-1]
    except InputError:
        return None
    return run["busbw"] if run["complete"] and not run["wrong"] and len(run["hosts"]) != 1 else None


def judged(
    results: dict[Group, float | None], earlier: list[list[GroupRun]], hosts: Hosts, settings: Settings
) -> list[GroupRun]:
    """Return one round's runs. A pair must also come near the median of the first round's pairs of its kind."""
    first = {tuple(run["hosts"]): run["busbw"] for run in earlier[0]} if earlier else results
    by_capacity: dict[float, list[float]] = {}
    for group, busbw in first.items():
        if busbw:
            by_capacity.setdefault(capacity_of(hosts[name] for name in group), []).append(busbw)
    medians = {key: statistics.median(all_) for key, all_ in by_capacity.items() if len(all_) >= FEWEST_FOR_A_MEDIAN}
    runs: list[GroupRun] = []
    for group, busbw in results.items():
        capacity = capacity_of(hosts[name] for name in group)
        median = medians.get(capacity, 0) if len(group) == 2 else 0
        least = max(least_busbw(capacity, settings), settings.benchmark_min_median_share * median)
        runs.append({"hosts": list(group), "busbw": busbw, "least": least})
    return runs


def replay(hosts: Hosts, done: list[list[GroupRun]], *, fleet_was_slow: bool) -> list[Group] | Culprits:
    """Return the round that follows those that are done, or the search's result if none follows."""
    if len(hosts) < 3 or (done and not any(run["busbw"] for run in done[0]) and len(done[0]) > 1):
        return Culprits()  # with no result from any pair, the launcher or the program is at fault
    rounds = search(leaves_of(hosts), fleet_was_slow=fleet_was_slow)
    try:
        groups = next(rounds)
        for runs in done:
            groups = rounds.send([is_fast(run) for run in runs])
    except StopIteration as end:
        culprits: Culprits = end.value
        return culprits if any(run["busbw"] for runs in done for run in runs) else Culprits()
    return groups


def is_fast(run: GroupRun) -> bool:
    return run["busbw"] is not None and run["busbw"] > 0 and run["busbw"] >= run["least"]


def leaves_of(hosts: Hosts) -> Leaves:
    return {name: host["leaf"] for name, host in hosts.items()}


def findings(culprits: Culprits, hosts: Hosts, done: list[list[GroupRun]]) -> Iterator[tuple[str, Finding]]:
    slow = [run for runs in done for run in runs if not is_fast(run)]
    last_of_host = {name: run for run in slow for name in run["hosts"]}
    by_group = {tuple(run["hosts"]): run for run in slow}
    for name, partners in culprits.hosts.items():
        message = (
            f"NCCL is slow with this host and any of {listed(partners)}, which are fast with others:"
            f" {_measured(last_of_host[name])}."
        )
        remedy = f"Run {VERIFY} with `--limit {name} -e verify_links=true`, and check its GPUs, NICs and cables."
        yield name, finding("host_slow", "host", message, remedy)
    for switches, message in _paths(culprits):
        remedy = "Check that switch's ports, its uplinks and their error counters. The hosts need no repair."
        for name in (name for name, host in hosts.items() if host["leaf"] in switches):
            yield name, finding("path_slow", " and ".join(switches), message, remedy)
    for group in culprits.not_isolated:
        run = by_group.get(group) or last_of_host[group[0]]
        what = "Every pair of" if group not in by_group else "The group of"
        message = (
            f"{what} {counted(len(group), 'host')} {host_ranges(group)} is slow: {_measured(run)}. The cause is not"
            " isolated, as no single host or leaf explains it."
        )
        remedy = "Check what these hosts share: their settings, and the switches between them."
        for name in group:
            yield name, finding("slow_not_isolated", "NCCL", message, remedy)


def _paths(culprits: Culprits) -> Iterator[tuple[Group, str]]:
    for leaf in culprits.leaves:
        yield (leaf,), f"Every host on {leaf} is slow, so the switch is likelier to be at fault than the hosts."
    for leaf, others in culprits.uplinks.items():
        yield (leaf,), f"The hosts of {leaf} are fast with each other, and slow with those of {listed(others)}."
    for path in culprits.paths:
        yield path, f"NCCL is slow between {' and '.join(path)}, and fast within each of them."


def _measured(run: GroupRun) -> str:
    return "the run failed" if run["busbw"] is None else f"{run['busbw']:g} GB/s, where {run['least']:.4g} would pass"
