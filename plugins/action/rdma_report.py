"""See modules/rdma_report.py."""

from __future__ import annotations

import base64
import os
import secrets
import time
from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils._gpufabric.common import Data, printable, to_document
from ..module_utils._gpufabric.masking import Mask
from ..module_utils._gpufabric.output import text
from ..module_utils._gpufabric.output.junit import junit
from ..module_utils._gpufabric.output.page import page
from ..module_utils._gpufabric.output.reports import make_reports
from ..plugin_utils._action import Action, plain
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
            plan, conf = result["plan"], result["nccl_conf"]
            self.output.write(host, "plan.json", to_document({"host": host, **plan}))
            for path, content in result["files"].items():
                self.output.write(host, f"files{os.path.normpath(path)}", content)
            for path, content in result["programs"].items():
                self.output.write(host, f"files{path}", base64.b64decode(content))
            if conf is not None:
                self.output.write(host, "nccl.conf", conf)
            stops = [
                f"site would stop: {printable(error)}"
                for name, step in plan["steps"].items()
                if name != "nccl"
                for error in step["errors"]
            ]
            if len(results) <= DETAILED_HOSTS or conf is None:
                show(host, text.paragraphs(text.plan_text(plan, conf), "\n".join(dict.fromkeys(stops))))
            else:
                show(
                    host,
                    text.paragraphs(
                        f"NCCL_IB_HCA={printable(str(plan['nccl_ib_hca']))}",
                        text.findings_text(plan["findings"]),
                        *dict.fromkeys(stops),
                    ),
                )
        return {host: result["msg"] for host, result in results.items() if result.get("nccl_conf") is None}

    def _reports(self) -> dict[str, str]:
        parts = {"verdict": "_rdma_verdict", "failure": "_rdma_failure", "skipped": "_rdma_skipped"}
        hostvars = ((host, self.variables["hostvars"].raw_get(host)) for host in self.hosts)
        outcomes = {host: {part: plain(own.get(name)) for part, name in parts.items()} for host, own in hostvars}
        reports = make_reports(outcomes)
        for report in reports:
            self.output.write(report["host"], "report.json", to_document(report))
            rails = text.rails_text(report["summary"]) if report["summary"] and len(reports) <= DETAILED_HOSTS else ""
            notable = [
                item for item in report["findings"] if item["id"] != "not_run" and (rails or item["severity"] != "info")
            ]
            show(report["host"], text.paragraphs(rails, text.findings_text(notable)))
        if reports:
            earlier = {host: self.output.read(host, "benchmark.json") for host in self.hosts}
            benchmarks = {host: result for host, result in earlier.items() if result and "transfers" in result}
            self.output.write(None, "report.html", page(reports, benchmarks, time.time()))
            self.output.write(None, "junit.xml", junit(reports))
            Display().display(f"\n{text.fleet_text(reports)}")
        return failures({report["host"]: report for report in reports})

    def _snapshots(self) -> dict[str, str]:
        results = self.registered(self.hosts, "_rdma_snapshot")
        mask = Mask(secrets.token_bytes(32))
        for host, result in results.items():
            if "snapshot" in result:
                snapshot = mask.snapshot(result["snapshot"]) if result["mask"] else result["snapshot"]
                self.output.write(host, "snapshot.json", to_document(snapshot))
        return {host: result["msg"] for host, result in results.items() if "snapshot" not in result}
