"""The reports and benchmarks that earlier runs left, of this release or an older one."""

from __future__ import annotations

import contextlib
from typing import cast

from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.documents import from_document
from ....module_utils._gpufabric.findings import SEVERITY, FindingData
from ....module_utils._gpufabric.shapes import misfit
from ..benchmark.model import StoredResults
from .report import STATUSES, Report

# What earlier releases did not write.
_NEW_IN_SUMMARY = {
    "gpus_settled": False,
    "rails_settled": False,
    "rate_settled": False,
    "partition_settled": False,
    "doca": None,
    "nvlsm": None,
    "nvlink_domain": None,
    "clique": None,
    "slurm": None,
}
_NEW_IN_RAIL = (
    "addresses",
    "subnet",
    "partition",
    "proven",
    "neighbour",
    "declared_switch",
    "hardware_address",
    "slot",
    "serial",
)
_LAST_SECOND = 2**35


def read_report(host: str, content: bytes, written: float) -> Report:
    """Read a stored report of any release.

    `written` is the file's time, which stands in for a report that has none.
    """
    stored = from_document(content, "report.json")
    del stored["schema"]
    report = cast(
        Report, {"unchecked": [], "version": "0.1.1", "time": int(written), "run": "", "previous": None, **stored}
    )
    with contextlib.suppress(KeyError, TypeError):  # the check below names the place
        _add_new_keys(host, stored["summary"])
    _require_whole(report, Report, "report.json")
    if report["status"] not in STATUSES or report["host"] != host:
        raise InputError("report.json is another host's, or has an unknown status.")
    return report


def read_benchmark(content: bytes) -> StoredResults:
    stored = cast(StoredResults, from_document(content, "benchmark.json"))
    _require_whole(stored, StoredResults, "benchmark.json")
    if not all("gbps" in test for test in stored["transfers"]):
        raise InputError("benchmark.json is damaged: a transfer has no `gbps`.")
    return stored


def _add_new_keys(host: str, summary: Data) -> None:
    summary["rails"] = [{**dict.fromkeys(_NEW_IN_RAIL), **rail} for rail in summary["rails"]]
    summary.update({"node": host, **_NEW_IN_SUMMARY, **summary})


def _require_whole(stored: Report | StoredResults, kind: type, name: str) -> None:
    damage = misfit(stored, kind)
    if damage is None and not all(map(_has_known_severity, stored["findings"])):
        damage = "findings"
    if damage is None and not 0 <= stored["time"] < _LAST_SECOND:
        damage = "time"
    if damage:
        raise InputError(f"{name} is damaged: it has no usable `{damage}`.")


def _has_known_severity(item: FindingData) -> bool:
    return item["severity"] in SEVERITY.values()
