"""A simulated fleet for the search for slow hosts. A group runs at the speed of its slowest host or path."""

import random
from collections import defaultdict

from . import rounds

FULL_SPEED = 96  # GB/s, of hosts with two rails of 400 Gb/s
PROGRAMS = {"srun": "/bin/srun", "all_reduce_perf": "/opt/test"}


class SlowFleet:
    def __init__(self, count, seed=0, per_leaf=32, knows_leaves=True, disturbed=0.005):
        """Each result varies by 1.5%, and the share `disturbed` of all runs loses a third for no lasting reason."""
        self.chance, self.disturbed = random.Random(seed), disturbed
        self.hosts = rounds.fleet(count, programs=PROGRAMS, perftest=[])
        self.leaves = {name: f"leaf{number // per_leaf}" for number, name in enumerate(self.hosts)}
        for name, host in self.hosts.items():
            host["leaf"] = self.leaves[name] if knows_leaves else None
            for rail in host["rails"]:
                rail.update(link_layer="InfiniBand", cidr=None, gateway=None)
        self.speeds = {}  # by host, a share of full speed, or 0 for one on which a run crashes
        self.is_slow = lambda _hosts, _leaves: False

    def slow_down(self, count):
        slow = self.chance.sample(sorted(self.hosts), count)
        self.speeds.update({name: self.chance.uniform(0.3, 0.83) for name in slow})
        return set(slow)

    def on(self, *leaves):
        return {name for name, leaf in self.leaves.items() if leaf in leaves}

    def search(self, **variables):
        """Return the hosts with each error, and the number of rounds of nccl-tests."""
        self.reports, taken = rounds.run(self.hosts, nccl=self._output, **variables)
        found = defaultdict(set)
        for name, report in self.reports.items():
            for item in report["findings"]:
                if item["severity"] == "error":
                    found[item["id"]].add(name)
        return dict(found), len(taken)

    def _output(self, group):
        speed = min(self.speeds.get(name, 1) for name in group)
        if self.is_slow(set(group), {self.leaves[name] for name in group}):
            speed = min(speed, 0.5)
        if self.chance.random() < self.disturbed:
            speed *= 2 / 3
        return rounds.nccl_output(FULL_SPEED * speed * self.chance.gauss(1, 0.015)) if speed else "Segmentation fault"
