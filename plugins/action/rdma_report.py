"""See modules/rdma_report.py."""

from __future__ import annotations

import base64
import os
import secrets
import time
from typing import ClassVar, cast

from ansible.utils.display import Display

from ..module_utils._gpufabric.checks.verdict import Verdict
from ..module_utils._gpufabric.common import Data, printable, to_document
from ..module_utils._gpufabric.output import text
from ..module_utils._gpufabric.snapshot.masking import Mask
from ..plugin_utils._action import Action, plain
from ..plugin_utils._controller.benchmark.model import StoredResults
from ..plugin_utils._controller.reports import cables
from ..plugin_utils._controller.reports.hosts import Outcome, make_reports
from ..plugin_utils._controller.reports.junit import junit
from ..plugin_utils._controller.reports.page import page
from ..plugin_utils._controller.reports.report import summaries_of
from ..plugin_utils._controller.reports.terminal import fleet_text
from ..plugin_utils._controller.run.description import HostPlan
from ..plugin_utils._output import DETAILED_HOSTS, Output, failures, show


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "kind": {"required": True, "choices": ["plan", "verify", "snapshot"]},
        "hosts": {"required": True, "type": "list", "elements": "str"},
    }

    def act(self, options: Data) -> Data:
        self.output, self.hosts = Output(self.given(), self._task.check_mode), options["hosts"]
        failed = {"plan": self._plans, "verify": self._reports, "snapshot": self._snapshots}[options["kind"]]()
        self.output.announce()
        return {"failures": failed, "directory": str(self.output.directory)}

    def _plans(self) -> dict[str, str]:
        results = self.registered(self.hosts, "_rdma_plan")
        for host, result in results.items():
            self.output.remove(host, "nccl.conf", "plan.json", "files")
            if "plan" not in result:
                continue
            plan: HostPlan = result["plan"]
            conf = result["nccl_conf"]
            self.output.write(host, "plan.json", to_document({"host": host, **plan}))
            for path, content in result["files"].items():
                self.output.write(host, f"files{os.path.normpath(path)}", content)
            for path, content in result["programs"].items():
                self.output.write(host, f"files{path}", base64.b64decode(content))
            if conf is not None:
                self.output.write(host, "nccl.conf", conf)
            show(host, _plan_text(plan, conf, in_full=len(results) <= DETAILED_HOSTS or conf is None))
        return {host: result["msg"] for host, result in results.items() if result.get("nccl_conf") is None}

    def _reports(self) -> dict[str, str]:
        reports = make_reports({host: self._outcome(host) for host in self.hosts})
        for report in reports:
            self.output.write(report["host"], "report.json", to_document(report))
            rails = text.rails_text(report["summary"]) if report["summary"] and len(reports) <= DETAILED_HOSTS else ""
            notable = [
                item for item in report["findings"] if item["id"] != "not_run" and (rails or item["severity"] != "info")
            ]
            unchecked = text.unchecked_text(report["unchecked"]) if rails else ""
            show(report["host"], text.paragraphs(rails, text.findings_text(notable), unchecked))
        if reports:
            earlier = {host: self.output.read(host, "benchmark.json") for host in self.hosts}
            benchmarks = {
                host: cast(StoredResults, result)
                for host, result in earlier.items()
                if result and "transfers" in result
            }
            self.output.write(None, "report.html", page(reports, benchmarks, time.time()))
            self.output.write(None, "junit.xml", junit(reports))
            self.output.remove(None, *cables.DOCUMENTS)
            for name, content in cables.documents(summaries_of(reports)).items():
                self.output.write(None, name, content)
            Display().display(f"\n{fleet_text(reports)}")
        return failures({report["host"]: report["findings"] for report in reports})

    def _outcome(self, host: str) -> Outcome:
        own = self.variables["hostvars"].raw_get(host)
        checked, failure = plain(own.get("_rdma_verdict")) or {}, plain(own.get("_rdma_failure"))
        if "summary" in checked:
            return Outcome(verdict=cast(Verdict, checked))
        if "msg" in checked and not failure:
            failure = checked
        return Outcome(failure=failure, skipped=bool(own.get("_rdma_skipped")))

    def _snapshots(self) -> dict[str, str]:
        results = self.registered(self.hosts, "_rdma_snapshot")
        mask = Mask(secrets.token_bytes(32))
        for host, result in results.items():
            if "snapshot" in result:
                snapshot = mask.snapshot(result["snapshot"]) if result["mask"] else result["snapshot"]
                self.output.write(host, "snapshot.json", to_document(snapshot))
        return {host: result["msg"] for host, result in results.items() if "snapshot" not in result}


def _plan_text(plan: HostPlan, conf: str | None, in_full: bool) -> str:
    # The plan's own findings say what stops the nccl step.
    errors = [error for name, step in plan["steps"].items() if name != "nccl" for error in step["errors"]]
    stops = [f"site would stop: {printable(error)}" for error in dict.fromkeys(errors)]
    if in_full:
        following = plan["kernel"]["next_boot"]
        kernel = f"The next boot takes kernel {printable(following)}." if following else ""
        return text.paragraphs(text.plan_text(plan, conf), kernel, "\n".join(stops))
    hca = f"NCCL_IB_HCA={printable(str(plan['nccl_ib_hca']))}"
    return text.paragraphs(hca, text.findings_text(plan["findings"]), *stops)
