"""See modules/rdma_acceptance_report.py."""

from __future__ import annotations

import time
from typing import ClassVar

from ..module_utils._gpufabric.checks.tickets import with_ports
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.output.text import paragraphs
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action
from ..plugin_utils._console import say
from ..plugin_utils._controller.acceptance.criteria import Evidence, descriptions
from ..plugin_utils._controller.acceptance.page import Acceptance
from ..plugin_utils._controller.acceptance.parts import parts_csv
from ..plugin_utils._controller.reports import stored
from ..plugin_utils._controller.reports.failures import failure_text
from ..plugin_utils._controller.reports.report import rails_of
from ..plugin_utils._output import Output


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"soak_minutes": {"type": "float", "required": True}, "started": {"type": "float"}}

    def act(self, options: Data) -> Data:
        settings, hosts = normalise(self.given(driver=False)), list(self.variables["ansible_play_hosts_all"])
        minutes = (
            options["soak_minutes"] if settings.benchmark_soak_minutes is None else settings.benchmark_soak_minutes
        )
        now, started = time.time(), options["started"]
        before, after = self.registered(hosts, "_rdma_verdict"), self.registered(hosts, "_rdma_after_soak")
        parts = {host: own["parts"] if "parts" in own else failure_text(own) for host, own in before.items()}
        with self.output().opened() as output:
            evidence = {
                host: _evidence(output, host, before.get(host, {}), after.get(host, {}), started) for host in hosts
            }
            acceptance = Acceptance(evidence, descriptions(settings, minutes))
            output.write("parts.csv", self.secrets.hidden_in(parts_csv(parts)))
            output.write("acceptance.html", self.secrets.hidden_in(acceptance.page(started or now, started and now)))
        files = f"Report: {output.directory / 'acceptance.html'}\nParts: {output.directory / 'parts.csv'}"
        if started is None:
            return {"started": now}
        summary = "\n" + paragraphs(acceptance.text(), files)
        if not acceptance.refused:
            say(summary)
        # As rdma_report does, so that the verify role's task can fail the hosts and then print the summary.
        return {"failures": acceptance.refused, "summary": summary, "_ansible_no_log": bool(acceptance.refused)}


def _evidence(output: Output, host: str, before: Data, after: Data, started: float | None) -> Evidence:
    """Collect what each host's tests showed.

    The reports are read back from the output directory, as they hold what the comparison of hosts has added.
    """
    if "summary" not in before:
        return Evidence(left_out=f"It could not be read: {failure_text(before)}")
    if before["busy"]:
        return Evidence(left_out=f"It was busy: {before['busy']}.")
    folder = output.folder_of(host)
    report, measured = (output.read(f"{folder}/{name}.json") for name in ("report", "benchmark"))
    evidence = Evidence(report=stored.read_report(host, *report) if report else None)
    if started and measured and (benchmark := stored.read_benchmark(measured[0]))["time"] >= int(started):
        rails = rails_of(evidence.report) if evidence.report else []
        benchmark["findings"] = with_ports(benchmark["findings"], host, rails, {})
        evidence.benchmark = benchmark
        evidence.after_soak = with_ports(after["findings"], host, rails, {}) if "findings" in after else None
    return evidence
