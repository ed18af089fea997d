"""See modules/rdma_report.py."""

from __future__ import annotations

import base64
import os
import platform
import secrets
from typing import ClassVar, cast

from ansible import constants

from ..module_utils._gpufabric.checks.verdict import Verdict
from ..module_utils._gpufabric.common import VERSION, Data
from ..module_utils._gpufabric.documents import to_document
from ..module_utils._gpufabric.output.text import paragraphs
from ..module_utils._gpufabric.snapshot.masking import Mask
from ..plugin_utils._action import Action, plain
from ..plugin_utils._addresses import write_address_table
from ..plugin_utils._console import failures, say
from ..plugin_utils._controller.ranges import host_ranges
from ..plugin_utils._controller.reports import bug_report
from ..plugin_utils._controller.reports.failures import run_failure
from ..plugin_utils._controller.reports.hosts import HostOutcome
from ..plugin_utils._controller.reports.plans import PlannedHost, fleet_plan_text, plan_counts_text
from ..plugin_utils._controller.reports.report import Report
from ..plugin_utils._controller.reports.terminal import findings_across, run_text
from ..plugin_utils._controller.run.air_gap import air_gap_text
from ..plugin_utils._controller.run.description import HostPlan
from ..plugin_utils._fleet_output import FleetOutput
from ..plugin_utils._output import Output

_DROPPED_OUT = {"msg": "A task failed on it, or it could not be reached; Ansible's output has the cause."}


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "kind": {
            "required": True,
            "choices": ["plan", "verify", "snapshot", "bug_report", "downloads", "refusal", "summary"],
        },
        "hosts": {"type": "list", "elements": "str"},
    }

    def act(self, options: Data) -> Data:
        if options["kind"] == "summary":
            say(self.variables["_rdma_report"]["summary"])
            return {}
        self.hosts: list[str] = options["hosts"] or []
        self.summary = ""
        writers = {"plan": self._plans, "verify": self._reports, "snapshot": self._snapshots, "refusal": self._refusal}
        writers.update(downloads=self._downloads, bug_report=self._bug_report)
        with self.output().opened() as output:
            failed = writers[options["kind"]](output)
        result = {"failures": failed, "directory": str(output.directory)}
        if failed:  # Ansible prints several lines for each host that fails, so a later task prints the summary
            return {**result, "summary": self.summary, "_ansible_no_log": True}
        say(self.summary)
        return result

    def _results(self, variable: str) -> Data:
        """Return what each host of the play registered, also one that dropped out before the task."""
        everyone = list(self.variables["ansible_play_hosts_all"])
        return {**dict.fromkeys(everyone, _DROPPED_OUT), **self.registered(everyone, variable)}

    def _plans(self, output: Output) -> dict[str, str]:
        results = self._results("_rdma_plan")
        files: dict[str, str | bytes] = {}
        for host, result in results.items():
            folder, own = output.folder_of(host), _plan_files(host, result)
            files.update({f"{folder}/{path}": content for path, content in own.items()})
            for path in {"nccl.conf", "plan.json"} - own.keys():
                output.withdraw(f"{folder}/{path}")
        output.replace_folders({f"{output.folder_of(host)}/files" for host in results}, files)
        planned = {host: _planned_host(result) for host, result in results.items() if "plan" in result}
        addresses = {host: each.addresses for host, each in planned.items() if each.addresses or not each.stops}
        write_address_table(output, self.variables["groups"]["all"], addresses)
        unread = {host: [run_failure(result).to_data()] for host, result in results.items() if host not in planned}
        counts = plan_counts_text(planned, len(unread))
        self.summary = "\n" + paragraphs(
            fleet_plan_text(planned), findings_across(unread), counts, output.closing_text()
        )
        refused = {host: f"site would stop: {each.stops[0]}" for host, each in planned.items() if each.stops}
        return {**refused, **failures(unread)}

    def _downloads(self, output: Output) -> dict[str, str]:
        results = self._results("_rdma_downloads")
        known = {host: result["downloads"] for host, result in results.items() if "downloads" in result}
        unknown = {host: result["msg"] for host, result in results.items() if host not in known}
        gap = f"This list leaves out {host_ranges(unknown)}, whose downloads are unknown." if unknown else ""
        listing = paragraphs(air_gap_text(known), gap)
        output.write("air-gap.txt", f"{listing}\n")
        self.summary = "\n" + paragraphs(listing, output.closing_text())
        return unknown

    def _snapshots(self, output: Output) -> dict[str, str]:
        results = self._results("_rdma_snapshot")
        mask = Mask(secrets.token_bytes(32))
        for host, result in results.items():
            path = f"{output.folder_of(host)}/snapshot.json"
            if "snapshot" in result:
                output.write(
                    path, to_document(mask.snapshot(result["snapshot"]) if result["mask"] else result["snapshot"])
                )
            else:
                output.withdraw(path)
        say(output.closing_text())
        return {host: result["msg"] for host, result in results.items() if "snapshot" not in result}

    def _bug_report(self, output: Output) -> dict[str, str]:
        results, fleet = self._results("_rdma_snapshot"), FleetOutput(output, [], run="")
        hosts = [
            bug_report.ReportedHost(result.get("snapshot"), fleet.read_report(host)) for host, result in results.items()
        ]
        versions = {
            "collection": VERSION,
            "ansible_core": self.variables["ansible_version"]["full"],
            "python": platform.python_version(),
            "system": platform.system(),
        }
        output.write(bug_report.NAME, bug_report.archive(versions, hosts))
        unread = [host for host, result in results.items() if "snapshot" not in result]
        gap = f"It has no snapshot of {host_ranges(unread)}, which could not be read." if unread else ""
        self.summary = "\n" + paragraphs(f"Attach {output.directory / bug_report.NAME} to your report.", gap)
        return {}

    def _reports(self, output: Output) -> dict[str, str]:
        standing = set(self.variables["ansible_play_hosts"])
        own = {host: self.variables["hostvars"].raw_get(host) for host in self.variables["ansible_play_hosts_all"]}
        outcomes = {host: _outcome(variables, host in standing) for host, variables in own.items()}
        if not any(outcome.verdict or outcome.failure for outcome in outcomes.values()):
            return {}  # as when the tags leave verification out
        reports = self._write(output, outcomes)
        unfinished = {
            report["host"]: f"It is {report['status'].replace('_', ' ')}, and rdma_fail_unfinished is set."
            for report in reports
            if report["status"] in ("deferred", "reboot_pending")
            and own[report["host"]]["_rdma_verdict"]["fail_if_unfinished"]
        }
        return {**unfinished, **failures({report["host"]: report["findings"] for report in reports})}

    def _refusal(self, output: Output) -> dict[str, str]:
        """Write the reports of a run that a bad variable has stopped.

        A variable that cannot be used ends the run before any host is read.
        """
        results = self._results("_rdma_variables")
        refused = {host: result for host, result in results.items() if "settings" not in result}
        if refused:
            self._write(output, {host: HostOutcome(failure=refused.get(host), skipped=True) for host in results})
        return {}

    def _write(self, output: Output, outcomes: dict[str, HostOutcome]) -> list[Report]:
        run = os.path.basename(constants.DEFAULT_LOCAL_TMP)  # each ansible-playbook makes one of its own
        fleet = FleetOutput(output, self.variables["groups"]["all"], run)
        reports = fleet.write(outcomes)
        addresses = {host: outcome.verdict["addresses"] for host, outcome in outcomes.items() if outcome.verdict}
        write_address_table(output, self.variables["groups"]["all"], addresses)
        # Under `serial` the earlier batches have been shown, and the later ones are to come.
        batch = set(self.hosts)
        is_last = self.variables["ansible_play_hosts"][-1] in batch
        shown = [report for report in reports if is_last or report["host"] in batch]
        self.summary = "\n" + paragraphs(run_text(shown), fleet.closing_text())
        return reports


def _outcome(variables: Data, is_standing: bool) -> HostOutcome:
    """Return a host's outcome, from what its tasks registered."""
    checked, failure = plain(variables.get("_rdma_verdict")) or {}, plain(variables.get("_rdma_failure"))
    verdict = cast(Verdict, checked) if "summary" in checked else None
    if verdict is None and "msg" in checked:
        failure = failure or checked
    # A host that an earlier batch's report failed has dropped out too, and has its findings.
    was_failed_by_report = variables["inventory_hostname"] in variables.get("_rdma_report", {}).get("failures", ())
    if not (is_standing or was_failed_by_report):
        failure = failure or _DROPPED_OUT
    drain = plain(variables.get("_rdma_drain", "" if checked.get("drained") else None))
    return HostOutcome(
        verdict, failure, bool(variables.get("_rdma_skipped")), drain if isinstance(drain, str) else None
    )


def _plan_files(host: str, result: Data) -> dict[str, str | bytes]:
    if "plan" not in result:
        return {}
    files: dict[str, str | bytes] = {"plan.json": to_document({"host": host, "version": VERSION, **result["plan"]})}
    files.update({f"files{os.path.normpath(path)}": content for path, content in result["files"].items()})
    files.update({f"files{path}": base64.b64decode(content) for path, content in result["programs"].items()})
    if result["nccl_conf"] is not None:
        files["nccl.conf"] = result["nccl_conf"]
    return files


def _planned_host(result: Data) -> PlannedHost:
    plan: HostPlan = result["plan"]
    kernels = plan["kernel"]
    following = kernels["next_boot"] if kernels["next_boot"] != kernels["target"] else None
    return PlannedHost(result["outlook"], plan, result["nccl_conf"], result["stops"], following, plan["addresses"])
