"""The files that a verification writes. The page also keeps the hosts that only earlier runs have seen."""

from __future__ import annotations

import shlex
import time

from ..module_utils._gpufabric.common import InputError, counted, printable
from ..module_utils._gpufabric.documents import to_document
from ._console import say
from ._controller.benchmark.model import StoredResults
from ._controller.reports import cables, slurm, stored
from ._controller.reports.hosts import HostOutcome, Stamp, make_reports, unreadable_report
from ._controller.reports.junit import junit
from ._controller.reports.page import page
from ._controller.reports.report import Report, summaries_of
from ._controller.reports.terminal import counts_text
from ._output import Output

_RETRY = "retry.txt"


class FleetOutput:
    def __init__(self, output: Output, inventory: list[str], run: str) -> None:
        self._output, self._inventory, self._run = output, inventory, run
        self._of_this_run: list[Report] = []
        self._unfinished: list[str] = []

    def write(self, outcomes: dict[str, HostOutcome]) -> list[Report]:
        """Write the files, and return the reports of the hosts that have an outcome."""
        output, now = self._output, int(time.time())
        earlier = {host: report for host in self._inventory if (report := self.read_report(host))}
        # Another play or host of this run may have stored what this task's variables do not show.
        done: dict[str, Report] = {
            host: {**report, "time": now} for host, report in earlier.items() if report["run"] == self._run
        }
        news = {host: outcome for host, outcome in outcomes.items() if outcome != HostOutcome() or host not in done}
        fresh = make_reports(news, earlier, Stamp(self._run, now))
        for report in fresh:
            output.write(f"{output.folder_of(report['host'])}/report.json", to_document(report))
        reports = {**earlier, **done, **{report["host"]: report for report in fresh}}
        everyone = list(reports.values())
        self._of_this_run = [report for report in everyone if report["run"] == self._run]
        self._unfinished = [report["host"] for report in everyone if report["status"] != "passed"]

        output.write("report.html", page(everyone, self._read_benchmarks(list(reports)), now))
        output.write("junit.xml", junit(self._of_this_run))
        summaries = summaries_of(everyone)
        documents = {**cables.documents(summaries), **slurm.documents(summaries)}
        if self._unfinished:  # Ansible takes an empty --limit for no limit
            documents[_RETRY] = "".join(f"{host}\n" for host in self._unfinished)
        for name in (*cables.DOCUMENTS, *slurm.DOCUMENTS, _RETRY):
            if name in documents:
                output.write(name, documents[name])
            else:
                output.withdraw(name)
        return [reports[host] for host in outcomes]

    def closing_text(self) -> str:
        lines, directory = [counts_text(self._of_this_run)], self._output.directory
        if self._output.writes:
            lines.append(f"Report: {directory / 'report.html'}")
        if self._output.writes and self._unfinished:
            limit = shlex.quote(f"@{directory / _RETRY}")
            lines.append(f"To run again on the {counted(len(self._unfinished), 'host')} left: --limit {limit}")
        return "\n".join(lines)

    def read_report(self, host: str) -> Report | None:
        found = self._output.read(f"{self._output.folder_of(host)}/report.json")
        if found is None:
            return None
        content, written = found
        try:
            return stored.read_report(host, content, written)
        except InputError as error:
            return unreadable_report(host, str(error), written)

    def _read_benchmarks(self, hosts: list[str]) -> dict[str, StoredResults]:
        benchmarks = {}
        for host in hosts:
            if found := self._output.read(f"{self._output.folder_of(host)}/benchmark.json"):
                try:
                    benchmarks[host] = stored.read_benchmark(found[0])
                except InputError as error:
                    say(printable(f"The page leaves out the benchmark of {host}, as its {error} Run benchmark again."))
        return benchmarks
