"""The search for whatever slows a collective down: a host, a leaf switch, or the path between two leaves.

A collective runs at the speed of its slowest member. So hosts are first tried in pairs within their leaf, then the
leaves are tried in pairs, and a group that is slow even without the culprits is halved.

The search is written as a generator. It yields a round, which is a list of groups that share no host, and is sent back
whether each group was fast.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Optional, TypeVar

Group = tuple[str, ...]
Leaves = Mapping[str, Optional[str]]  # by host, its leaf switch if that is known
Result = TypeVar("Result")
Rounds = Generator[list[Group], list[bool], Result]

_TRIES = 3  # the run that raises a suspicion, and two that confirm it
_GOOD_PARTNERS = 2
_MOST_PAIR_ROUNDS = 6
_CANDIDATES = 64  # looking further for a good partner would take long in a fleet where every pair is slow


@dataclass
class Culprits:
    hosts: dict[str, list[str]] = field(default_factory=dict)  # each with the good hosts that it was slow with
    leaves: list[str] = field(default_factory=list)  # all of whose hosts are slow
    uplinks: dict[str, list[str]] = field(default_factory=dict)  # each leaf with the good leaves that it was slow with
    paths: list[Group] = field(default_factory=list)  # two leaves that are slow only with each other
    not_isolated: list[Group] = field(default_factory=list)  # hosts that are slow together, for no known reason

    def hosts_concerned(self, leaves: Leaves) -> set[str]:
        switches = {*self.leaves, *self.uplinks, *(leaf for path in self.paths for leaf in path)}
        unexplained = {host for group in self.not_isolated for host in group}
        return {*self.hosts, *unexplained, *(host for host, leaf in leaves.items() if leaf in switches)}


def search(leaves: Leaves, *, fleet_was_slow: bool) -> Rounds[Culprits]:
    by_leaf: dict[str | None, list[str]] = defaultdict(list)
    for host, leaf in leaves.items():
        by_leaf[leaf].append(host)
    hosts = _Pairing({host: leaf for leaf, members in by_leaf.items() for host in members})
    yield from hosts.rounds()
    if not hosts.good:
        return Culprits(not_isolated=[tuple(leaves)])
    found = Culprits(
        leaves=[leaf for leaf, members in by_leaf.items() if leaf and members[1:] and hosts.good.isdisjoint(members)]
    )
    found.hosts = {host: good for host, good in hosts.blamed().items() if leaves[host] not in found.leaves}
    # One good host stands for each leaf.
    delegates = [good[0] for leaf, members in by_leaf.items() if leaf and (good := hosts.good_of(members))]
    switches = _Pairing(dict.fromkeys(delegates))
    yield from switches.rounds()
    found.uplinks = {
        str(leaves[host]): [str(leaves[each]) for each in good] for host, good in switches.blamed().items()
    }
    found.paths = [tuple(str(leaves[host]) for host in pair) for pair in switches.unexplained]
    explained = found.hosts_concerned(leaves)
    found.not_isolated = [pair for pair in hosts.unexplained if explained.isdisjoint(pair)]
    if fleet_was_slow:
        concerned = found.hosts_concerned(leaves)
        found.not_isolated += yield from _halve(tuple(host for host in hosts.members if host not in concerned))
    return found


def _halve(group: Group) -> Rounds[list[Group]]:
    """Return the smallest parts of the group that are slow, or nothing if the group is fast."""
    if len(group) < 2 or (yield [group])[0]:
        return []
    slow, smallest = [group], []
    while slow:
        smallest += [each for each in slow if len(each) < 4]
        halves = {each: (each[: len(each) // 2], each[len(each) // 2 :]) for each in slow if len(each) >= 4}
        parts = [half for both in halves.values() for half in both]
        is_fast = dict(zip(parts, (yield parts))) if parts else {}
        smallest += [each for each, both in halves.items() if all(map(is_fast.get, both))]
        slow = [half for half in parts if not is_fast[half]]
    return (yield from _stay_slow(smallest))


def _stay_slow(groups: list[Group]) -> Rounds[list[Group]]:
    """Run slow groups again, as they may have met a passing disturbance. Return those that are slow each time."""
    for __ in range(_TRIES - 1):
        if groups:
            groups = [group for group, is_fast in zip(groups, (yield groups)) if not is_fast]
    return groups


class _Pairing:
    """Tries hosts in pairs until each has been fast once, or slow with three partners."""

    def __init__(self, leaves: Leaves) -> None:
        self._leaves, self.members = leaves, list(leaves)
        self.good: set[str] = set()
        self.unexplained: list[Group] = []  # pairs that stay slow, though neither of the two can be blamed
        self._slow_with: dict[str, list[str]] = {host: [] for host in leaves}
        self._slow_pairs: list[Group] = []

    def rounds(self) -> Rounds[None]:
        for __ in range(_MOST_PAIR_ROUNDS):
            if not (pairs := self._next_pairs()):
                break
            for (one, other), is_fast in zip(pairs, (yield pairs)):
                if is_fast:
                    self.good |= {one, other}
                else:
                    self._slow_with[one].append(other)
                    self._slow_with[other].append(one)
                    self._slow_pairs.append((one, other))
        blamed = self.blamed()
        doubtful = [pair for pair in self._slow_pairs if blamed.keys().isdisjoint(pair)]
        self.unexplained = [pair for pair in doubtful if not self.good.issuperset(pair)]
        self.unexplained += yield from _stay_slow(_disjoint(pair for pair in doubtful if self.good.issuperset(pair)))

    def good_of(self, hosts: Iterable[str]) -> list[str]:
        return [host for host in hosts if host in self.good]

    def blamed(self) -> dict[str, list[str]]:
        witnesses = {host: self.good_of(self._slow_with[host]) for host in self.members if host not in self.good}
        return {host: good for host, good in witnesses.items() if len(good) >= _GOOD_PARTNERS}

    def _next_pairs(self) -> list[Group]:
        pairs: list[Group] = []
        taken: set[str] = set()
        for position, host in enumerate(self.members):
            tried = self._slow_with[host]
            is_settled = len(tried) >= _TRIES and (not self.good or len(self.good_of(tried)) >= _GOOD_PARTNERS)
            if host in taken or host in self.good or is_settled:
                continue
            if partner := self._partner(position, taken):
                taken |= {host, partner}
                pairs.append((host, partner))
        return pairs

    def _partner(self, position: int, taken: set[str]) -> str | None:
        """Return a host on the same leaf, a good one for choice. Only one that has none left goes beyond its leaf."""
        host = self.members[position]
        untried = (other for other in self._nearest_first(position) if other not in self._slow_with[host])
        near = list(islice(untried, _CANDIDATES))
        own = [other for other in near if self._leaves[other] == self._leaves[host]]
        free = [other for other in own or near if other not in taken]
        beyond = [other for other in near if other not in taken] if self._slow_with[host] else []
        choices = [self.good_of(free), [] if self.good_of(own) else self.good_of(beyond), free]
        return next((hosts[0] for hosts in choices if hosts), None)

    def _nearest_first(self, position: int) -> Iterator[str]:
        """Yield possible partners, the nearest first.

        Where the leaves are unknown, neighbours in the inventory are the likeliest to share one.
        """
        for distance in range(1, len(self.members)):
            for place in (position - distance, position + distance):
                if 0 <= place < len(self.members):
                    yield self.members[place]


def _disjoint(groups: Iterable[Group]) -> list[Group]:
    taken: set[str] = set()
    chosen = []
    for group in groups:
        if taken.isdisjoint(group):
            taken.update(group)
            chosen.append(group)
    return chosen
