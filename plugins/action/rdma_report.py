"""See modules/rdma_report.py."""

from __future__ import annotations

import base64
import os
import secrets
import shutil
from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..module_utils._gpufabric.common import Data, InputError, printable, to_document
from ..module_utils._gpufabric.masking import Mask
from ..module_utils._gpufabric.output import text
from ..module_utils._gpufabric.output.reports import make_reports
from ..module_utils._gpufabric.settings import normalise
from ..plugin_utils._action import Action, plain

# Beyond this many hosts, the terminal gets details only for those that need attention.
_DETAILED_HOSTS = 4


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "kind": {"required": True, "choices": ["plan", "verify", "snapshot"]},
        "hosts": {"required": True, "type": "list", "elements": "str"},
    }

    def act(self, options: Data) -> Data:
        directory = normalise({"rdma_output_dir": self.given().get("rdma_output_dir")}).rdma_output_dir
        self.directory = Path(os.path.abspath(os.path.expanduser(directory)))
        self.hostvars = {host: self.variables["hostvars"].raw_get(host) for host in options["hosts"]}
        try:
            failures = {"plan": self._plans, "verify": self._reports, "snapshot": self._snapshots}[options["kind"]]()
        except OSError as error:
            raise InputError(
                f"{error.filename} cannot be written: {error.strerror}. Correct rdma_output_dir."
            ) from error
        if not self._task.check_mode:
            Display().display(f"\nWritten under {self.directory}")
        return {"failures": failures, "directory": str(self.directory)}

    def _plans(self) -> dict[str, str]:
        results = self._results("_rdma_plan")
        for host, result in results.items():
            self._remove(host, "nccl.conf", "plan.json", "files")
            if "plan" not in result:
                continue
            plan, conf = result["plan"], result["nccl_conf"]
            self._write(host, "plan.json", to_document({"host": host, **plan}))
            for path, content in result["files"].items():
                self._write(host, f"files{os.path.normpath(path)}", content)
            for path, content in result["programs"].items():
                self._write(host, f"files{path}", base64.b64decode(content))
            if conf is not None:
                self._write(host, "nccl.conf", conf)
            stops = [
                f"site would stop: {printable(error)}"
                for name, step in plan["steps"].items()
                if name != "nccl"
                for error in step["errors"]
            ]
            if len(results) <= _DETAILED_HOSTS or conf is None:
                _show(host, text.paragraphs(text.plan_text(plan, conf), "\n".join(dict.fromkeys(stops))))
            else:
                _show(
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
        outcomes = {
            host: {part: plain(own.get(name)) for part, name in parts.items()} for host, own in self.hostvars.items()
        }
        reports = make_reports(outcomes)
        for report in reports:
            self._write(report["host"], "report.json", to_document(report))
            rails = text.rails_text(report["summary"]) if report["summary"] and len(reports) <= _DETAILED_HOSTS else ""
            notable = [
                item for item in report["findings"] if item["id"] != "not_run" and (rails or item["severity"] != "info")
            ]
            _show(report["host"], text.paragraphs(rails, text.findings_text(notable)))
        if reports:
            Display().display(f"\n{text.fleet_text(reports)}")
        errors = {
            report["host"]: [item["id"] for item in report["findings"] if item["severity"] == "error"]
            for report in reports
        }
        return {
            host: f"{', '.join(dict.fromkeys(names))}; see the findings above."
            for host, names in errors.items()
            if names
        }

    def _snapshots(self) -> dict[str, str]:
        results = self._results("_rdma_snapshot")
        mask = Mask(secrets.token_bytes(32))
        for host, result in results.items():
            if "snapshot" in result:
                snapshot = mask.snapshot(result["snapshot"]) if result["mask"] else result["snapshot"]
                self._write(host, "snapshot.json", to_document(snapshot))
        return {host: result["msg"] for host, result in results.items() if "snapshot" not in result}

    def _results(self, variable: str) -> dict[str, Any]:
        return {host: plain(own[variable]) for host, own in self.hostvars.items() if variable in own}

    def _path(self, host: str, name: str) -> Path:
        # A chroot's name in the inventory is its path.
        return self.directory / (host.replace("/", "_") if host.strip(".") else f"_{host}") / name

    def _write(self, host: str, name: str, content: str | bytes) -> None:
        if not self._task.check_mode:
            path = self._path(host, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def _remove(self, host: str, *names: str) -> None:
        """An earlier run's output must not pass for this one's."""
        for path in () if self._task.check_mode else (self._path(host, name) for name in names):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


def _show(host: str, body: str) -> None:
    if body:
        Display().display(f"\n== {host} ==\n{body}")
