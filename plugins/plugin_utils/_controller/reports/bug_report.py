"""One file to attach to a bug report: the versions, and each host's masked snapshot and last verdict."""

from __future__ import annotations

import io
import secrets
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.findings import SEVERITY
from ....module_utils._gpufabric.snapshot.masking import Mask
from ....module_utils._gpufabric.snapshot.take import Snapshot
from .report import Report

NAME = "bug-report.zip"


class ReportedHost(NamedTuple):
    snapshot: Snapshot | None  # None if the host could not be read
    last_report: Report | None


def archive(versions: Data, hosts: Iterable[ReportedHost]) -> bytes:
    """Return the zip file. The hosts are called host-1, host-2 and so on, in the order given."""
    mask = Mask(secrets.token_bytes(32))
    files, summaries = {"versions.json": to_document(versions)}, {}
    for number, host in enumerate(hosts, 1):
        summaries[f"host-{number}"] = {"has_snapshot": bool(host.snapshot), **_last_run(host.last_report)}
        if host.snapshot:
            files[f"host-{number}/snapshot.json"] = to_document(mask.snapshot(host.snapshot))
    files["last-run.json"] = to_document({"hosts": summaries})
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path, text in files.items():
            zipped.writestr(path, text)
    return content.getvalue()


def _last_run(report: Report | None) -> Data:
    """Return a report's verdict without its messages and subjects, which name hosts, devices and addresses."""
    if report is None:
        return {"status": None}
    findings = [
        {"id": item["id"], "severity": item["severity"]} for item in report["findings"] if item["id"] in SEVERITY
    ]
    return {"status": report["status"], "version": report["version"], "time": report["time"], "findings": findings}
