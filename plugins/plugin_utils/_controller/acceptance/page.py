"""An acceptance's result, for the terminal and as acceptance.html."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ....module_utils._gpufabric.common import VERSION, counted, listed, natural_order
from ....module_utils._gpufabric.findings import SEVERITY, FindingData
from ....module_utils._gpufabric.output.text import indented, paragraphs, port_text, table
from ..ranges import full_ranges, host_ranges
from ..reports.html import template
from . import plot
from .criteria import FAILED, NOT_RUN, PASSED, Evidence, judge

_MOST_FAULTS = 200  # rows on the page; each host's report.json and benchmark.json have all


class FaultRow(NamedTuple):
    hosts: str
    criterion: str
    subject: str
    message: str
    remedy: str
    ports: list[str]


class Acceptance:
    def __init__(self, evidence: Mapping[str, Evidence], criteria: dict[str, str]) -> None:
        self._evidence = {host: evidence[host] for host in sorted(evidence, key=natural_order)}
        self._criteria = criteria
        self.outcomes = {host: judge(own) for host, own in self._evidence.items()}
        self._counts = {name: Counter(own[name].state for own in self.outcomes.values()) for name in criteria}
        self.refused = {host: why for host in self.outcomes if (why := self._why_refused(host))}

    @property
    def verdict(self) -> str:
        total = len(self.outcomes)
        tally = f"{total - len(self.refused)} of {counted(total, 'host')} met every criterion"
        return f"{'NOT ACCEPTED' if self.refused else 'ACCEPTED'}: {tally}"

    def text(self) -> str:
        rows = [
            [name, *(counts[state] for state in (PASSED, FAILED, NOT_RUN))] for name, counts in self._counts.items()
        ]
        faults = [f"{row.hosts} {row.subject}: {row.message}" for row in self._faults()[:10]]
        untested = [f"{host_ranges(hosts)}: {names}: {why}" for (names, why), hosts in self._untested().items()][:10]
        return paragraphs(
            table(["CRITERION", "PASSED", "FAILED", "NOT RUN"], rows),
            "\n".join(["Failed:", *indented(*faults)]) if faults else "",
            "\n".join(["Not tested:", *indented(*untested)]) if untested else "",
            f"{self.verdict}.",
        )

    def page(self, started: float, ended: float | None) -> str:
        """Return the acceptance page's HTML.

        Until the run has `ended`, the page says that it is unfinished.
        """
        benchmarks = {host: own.benchmark for host, own in self._evidence.items() if own.benchmark}
        busbw = next((each["nccl_busbw"] for each in benchmarks.values() if each["nccl_busbw"] is not None), None)
        faults, by_verdict = self._faults(), defaultdict(list)
        for host in self.outcomes:
            by_verdict[self.refused.get(host, "")].append(host)
        return template("acceptance").render(
            verdict=self.verdict,
            is_accepted=not self.refused,
            version=VERSION,
            started=started,
            ended=ended,
            criteria=self._criteria,
            counts=self._counts,
            verdicts={why: (len(hosts), full_ranges(hosts)) for why, hosts in sorted(by_verdict.items())},
            faults=faults[:_MOST_FAULTS],
            more_faults=max(len(faults) - _MOST_FAULTS, 0),
            untested={key: full_ranges(hosts) for key, hosts in self._untested().items()},
            waived={what: full_ranges(hosts) for what, hosts in self._waived().items()},
            plot=plot.plot(benchmarks),
            geometry=plot,
            busbw=busbw,
        )

    def _why_refused(self, host: str) -> str:
        names = {
            state: [n for n, own in self.outcomes[host].items() if own.state == state] for state in (FAILED, NOT_RUN)
        }
        return " ".join(f"{state.capitalize()}: {listed(found)}." for state, found in names.items() if found)

    def _faults(self) -> list[FaultRow]:
        """Return the rows of the table of faults.

        Hosts with the very same finding share a row.
        """
        hosts: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for host, outcomes in self.outcomes.items():
            for name, outcome in outcomes.items():
                for item in outcome.faults:
                    ports = map(port_text, item.get("ports", ()))
                    key = (name, item["subject"], item["message"], item["remedy"], *ports)
                    hosts[key].append(host)
        return [
            FaultRow(full_ranges(names), key[0], key[1], key[2], key[3], list(key[4:])) for key, names in hosts.items()
        ]

    def _untested(self) -> dict[tuple[str, str], list[str]]:
        hosts = defaultdict(list)
        for host, outcomes in self.outcomes.items():
            by_reason = defaultdict(list)
            for name, outcome in outcomes.items():
                for why in outcome.untested:
                    by_reason[why].append(name)
            for why, names in by_reason.items():
                hosts["All" if len(names) == len(outcomes) else listed(names), why].append(host)
        return hosts

    def _waived(self) -> dict[str, list[str]]:
        hosts = defaultdict(list)
        for host, own in self._evidence.items():
            found: list[FindingData] = [
                *(own.report["findings"] if own.report else ()),
                *(own.benchmark["findings"] if own.benchmark else ()),
            ]
            for item in found:
                if item["severity"] == "info" and SEVERITY[item["id"]] != "info":
                    hosts[f"{item['id']} of {item['subject']}: {item['message']}"].append(host)
        return hosts
