"""The rounds of a benchmark, as plain data that passes from task to task."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypedDict

from ....module_utils._gpufabric.checks.waivers import apply_waivers
from ....module_utils._gpufabric.common import counted
from ....module_utils._gpufabric.findings import VERIFY, Finding, FindingData, finding
from ....module_utils._gpufabric.processes import Invocation, ProcessResult
from ....module_utils._gpufabric.settings.variables import Settings
from . import bandwidth, collective, isolation, reach, soak
from .ends import End, ends, is_usable, rails_by_end
from .model import Endpoints, Hosts, Results, Test
from .nccl_run import judge_run
from .search import Culprits, Group

_PING_SECONDS = 10
_SETUP_SECONDS = 30
_SEARCH_SECONDS = 300
_FAILED = "nccl_test_failed"
_LOST: ProcessResult = {"rc": None, "output": "the host gave no result"}


class NumberedInvocation(Invocation):
    test: int  # its position in `Session.running`


class NcclResult(TypedDict):
    busbw: float | None
    findings: list[FindingData]
    log: str


@dataclass
class Session:
    hosts: Hosts  # those that take part
    stage: str = "start"
    running: list[Test] = field(default_factory=list)
    jobs: dict[str, list[NumberedInvocation]] = field(default_factory=dict)  # by host, its commands in this round
    seconds: int = 0  # how long one of them may take
    pings: list[Test] = field(default_factory=list)
    transfers: list[Test] = field(default_factory=list)
    nccl: NcclResult | None = None
    groups: list[list[str]] = field(default_factory=list)  # those of the search's present round
    soak_left: int = 0  # in seconds
    soak_round: int = 0
    soaked: soak.Tally = field(default_factory=lambda: soak.Tally(seconds={}, failures=[]))
    searched: list[list[isolation.GroupRun]] = field(default_factory=list)  # the search's rounds so far

    def advance(self, results: dict[str, list[ProcessResult]], settings: Settings) -> None:
        """Take in the last round's results, and set up the next. No jobs means that all is done."""
        if self.stage == "start" and len(self.hosts) > 1:
            self._nccl_command(self.hosts, settings)  # so that an image that cannot run is refused before any traffic
        self._collect(results, settings)
        rails = rails_by_end(self.hosts)
        measurable = {name: host for name, host in self.hosts.items() if host["perftest"]}
        if self.stage == "start" and (tests := reach.tests(self.hosts)):
            self._start("reach", tests, [reach.invocations(test, rails) for test in tests], _PING_SECONDS)
        elif tests := bandwidth.next_tests(measurable, self.transfers):
            self._start_transfers("bandwidth", tests, settings)
        elif not self.nccl and len(self.hosts) > 1 and (argv := self._nccl_command(self.hosts, settings)):
            self._start("nccl", [], [{self._first_host: {"argv": argv}}], collective.TIMEOUT)
        elif self.nccl and isinstance(groups := self._search(), list):
            self.groups = list(map(list, groups))
            commands = [self._nccl_command(group, settings, is_brief=True) or [] for group in groups]
            self._start("search", [], [{self._first_host: {"argv": argv}} for argv in commands], _SEARCH_SECONDS)
        elif self.soak_left > 0 and (tests := soak.next_tests(measurable, self.soak_round)):
            self._start_transfers("soak", tests, soak.settings_for(self.soak_left, settings))
        else:
            self._start("done", [], [], 0)

    def describe_round(self) -> str:
        if self.stage == "search":
            groups = counted(len(self.groups), "group")
            return f"round {len(self.searched) + 1} of the search for slow hosts, with {groups}."
        if self.stage == "soak":
            return f"the soak has {counted(math.ceil(self.soak_left / 60), 'minute')} of traffic left."
        if self.stage == "nccl":
            return f"nccl-tests on {counted(len(self.hosts), 'host')}."
        return f"{counted(len(self.running), 'ping' if self.stage == 'reach' else 'transfer')} at once."

    def reports(self, settings: Settings) -> dict[str, Results]:
        found, tests = defaultdict(list), defaultdict(list)
        for host, item in self._findings():
            found[host].append(item)
        for test in (*self.pings, *self.transfers):
            for host in dict.fromkeys(end.host for end in ends(test)):
                tests[host].append(test)
        return {
            name: {
                "rails": [rail["name"] for rail in host["rails"]],
                "pings": [test for test in tests[name] if test["kind"] != "bandwidth"],
                "transfers": [test for test in tests[name] if test["kind"] == "bandwidth"],
                "nccl_busbw": self.nccl["busbw"] if self.nccl else None,
                "soak_seconds": min(
                    (self.soaked["seconds"].get(name, {}).get(rail["name"], 0) for rail in host["rails"]), default=0
                ),
                "findings": [item.to_data() for item in _waived(found[name], host, settings)],
            }
            for name, host in self.hosts.items()
        }

    @property
    def _first_host(self) -> str:
        return next(iter(self.hosts))

    def _nccl_command(self, names: Iterable[str], settings: Settings, *, is_brief: bool = False) -> list[str] | None:
        hosts = {name: self.hosts[name] for name in names}
        return collective.command(self.hosts[self._first_host], hosts, settings, is_brief=is_brief)

    def _search(self) -> list[Group] | Culprits:
        has_failed = self.nccl is not None and any(item["id"] == _FAILED for item in self.nccl["findings"])
        return isolation.replay(self.hosts, self.searched, fleet_was_slow=has_failed)

    def _start(self, stage: str, tests: list[Test], jobs: list[dict[str, Invocation]], seconds: int) -> None:
        self.stage, self.running, self.seconds, self.jobs = stage, tests, seconds, {}
        for number, by_host in enumerate(jobs):
            for host, job in by_host.items():
                self.jobs.setdefault(host, []).append({**job, "test": number})

    def _start_transfers(self, stage: str, tests: list[Test], settings: Settings) -> None:
        rails = rails_by_end(self.hosts)
        for test in tests:
            test["on_gpu"] = bandwidth.uses_gpu(test, self.hosts, rails, settings)
        jobs = [bandwidth.invocations(test, self.hosts, rails, settings) for test in tests]
        self._start(stage, tests, jobs, settings.benchmark_seconds + _SETUP_SECONDS)

    def _collect(self, results: dict[str, list[ProcessResult]], settings: Settings) -> None:
        by_test: dict[int, dict[str, ProcessResult]] = defaultdict(dict)
        for host, jobs in self.jobs.items():
            for job, result in zip(jobs, results.get(host) or [_LOST] * len(jobs)):
                by_test[job["test"]][host] = result
        if self.stage == "nccl":
            self._judge_nccl(by_test[0][self._first_host]["output"], settings)
        if self.stage == "search":
            outputs = (by_test[number][self._first_host]["output"] for number in range(len(self.groups)))
            measured = dict(zip(map(tuple, self.groups), map(isolation.busbw_of, outputs)))
            self.searched.append(isolation.judged(measured, self.searched, self.hosts, settings))
        rails = rails_by_end(self.hosts)
        ran = [(test, by_test[number]) for number, test in enumerate(self.running)]
        if self.stage == "reach":
            self.pings += [reach.outcome(*each, rails) for each in ran]
        elif self.stage == "bandwidth":
            done = [bandwidth.outcome(*each, rails, settings) for each in ran]
            self.transfers = bandwidth.against_the_median([*self.transfers, *done], settings)
        elif self.stage == "soak":
            settings = soak.settings_for(self.soak_left, settings)
            done = [bandwidth.outcome(*each, rails, settings) for each in ran]
            soak.add(self.soaked, bandwidth.against_the_median(done, settings), settings.benchmark_seconds)
            self.soak_left, self.soak_round = self.soak_left - settings.benchmark_seconds, self.soak_round + 1

    def _judge_nccl(self, log: str, settings: Settings) -> None:
        hosts = self.hosts.values()
        hcas = {host["hostname"]: [rail["name"] for rail in host["rails"]] for host in hosts}
        busbw, found = judge_run(log, collective.least_busbw(collective.capacity_of(hosts), settings), hcas)
        self.nccl = {"busbw": busbw, "findings": [item.to_data() for item in found], "log": log}

    def _findings(self) -> Iterator[tuple[str, Finding]]:
        rails = rails_by_end(self.hosts)
        unreached = list(reach.findings(self.pings, rails)) if self.pings else []
        yield from unreached
        known = [End(host, item.subject) for host, item in unreached if item.severity == "error"]
        slow = list(bandwidth.findings(self.transfers, known))
        yield from slow
        yield from soak.findings(self.soaked, [End(host, item.subject) for host, item in slow])
        measured = {end for test in self.transfers for end in ends(test)}
        for end, rail in rails.items():
            if not is_usable(rail):
                name, cause = ("gid_missing", "has no routable GID") if rail["up"] else ("port_down", "is not active")
                yield end.host, finding(name, end.rail, f"It {cause}, so it carried nothing.", f"Run {VERIFY}.")
            elif end not in measured:
                why = (
                    "no other idle host has a working rail to match"
                    if self.hosts[end.host]["perftest"]
                    else "ib_write_bw is absent"
                )
                remedy = "Install perftest, and run on two or more hosts with the same rails."
                yield end.host, finding("not_measured", end.rail, f"Its bandwidth is unknown: {why}.", remedy)
        if self.nccl and isinstance(culprits := self._search(), Culprits):
            isolated = list(isolation.findings(culprits, self.hosts, self.searched))
            yield from isolated
            # The first host only started the run, so it is failed only where the search has named no cause.
            for item in self.nccl["findings"]:
                if not (isolated and item["id"] == _FAILED):
                    yield self._first_host, Finding.from_data(item)


def _waived(found: list[Finding], host: Endpoints, settings: Settings) -> list[Finding]:
    """Return the findings with each host's waivers applied.

    `settings` are the first host's, and serve only for a host that brings no waivers of its own.
    """
    return apply_waivers(
        found, host.get("ignored", settings.verify_ignore), host.get("waivers", settings.verify_waivers)
    )
