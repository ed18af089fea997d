"""The criteria of an acceptance, and how one host has fared against each. What did not run is not accepted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ....module_utils._gpufabric.checks.selftest import GPU_MEMORY, NOTHING
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.findings import FindingData
from ....module_utils._gpufabric.settings.variables import Settings
from ..benchmark.bandwidth import rail_share
from ..benchmark.collective import nccl_share
from ..benchmark.ends import both_ways
from ..benchmark.model import Results
from ..reports.report import Report, rails_of

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
HEALTH, SELFTEST, LINKS, BANDWIDTH, NCCL, SOAK = "Health", "Self-test", "Links", "Bandwidth", "NCCL", "Soak"
_OF_VERIFY = {"selftest_failed": SELFTEST, "module_fault": LINKS, "link_marginal": LINKS}
_OF_RAILS = {"bandwidth_low", "rail_unreachable", "mtu_mismatch", "planes_joined", "port_down", "gid_missing"}
# These say that something did not run, which the criteria say in their own way.
_NOT_FAULTS = {
    "unchecked",
    "selftest_incomplete",
    "not_measured",
    "deferred",
    "not_run",
    "host_unreachable",
    "run_failed",
}
_LINK_CHECKS = ("the link of", "bit errors")
_SELFTEST_CHECKS = ("the self-test", "writes to GPU memory")


class Outcome(NamedTuple):
    state: str
    faults: list[FindingData]
    untested: list[str]  # each as a sentence


@dataclass
class Evidence:
    """What the run has gathered on one host. Whatever is None has not happened."""

    left_out: str | None = None  # why nothing was tested
    report: Report | None = None
    benchmark: Results | None = None
    after_soak: list[FindingData] | None = None  # what the second reading of the host has found


def descriptions(settings: Settings, soak_minutes: float) -> dict[str, str]:
    median = f"{settings.benchmark_min_median_share:.0%} of the median"
    busbw = settings.benchmark_min_busbw
    least = f"{nccl_share(settings):.0%} of line rate" if busbw is None else f"{busbw:g} GB/s"
    return {
        HEALTH: "Verification finds no error and no warning, and can run each of its checks.",
        SELFTEST: "Each rail writes to the memory of its GPU, and the data arrives unchanged.",
        LINKS: "No module reports a fault or a reading outside its limits, and no link has a high bit error rate.",
        BANDWIDTH: f"Each rail reaches {rail_share(settings):.0%} of its rate and {median}, all at the same time.",
        NCCL: f"An all-reduce across all hosts reaches {least}, and each pair of hosts reaches {median}.",
        SOAK: f"Each rail keeps its bandwidth through {soak_minutes:g} minutes of traffic, and no error counter rises.",
    }


def judge(evidence: Evidence) -> dict[str, Outcome]:
    faults: dict[str, list[FindingData]] = {name: [] for name in (HEALTH, SELFTEST, LINKS, BANDWIDTH, NCCL, SOAK)}
    report, benchmark = evidence.report, evidence.benchmark
    if evidence.left_out or not (report and report["summary"]):
        why = evidence.left_out or "It was not verified."
        return {name: Outcome(NOT_RUN, [], [why]) for name in faults}
    for item in filter(_is_fault, report["findings"]):
        faults[_OF_VERIFY.get(item["id"], HEALTH)].append(item)
    for item in filter(_is_fault, benchmark["findings"] if benchmark else ()):
        faults[SOAK if item["id"] == "soak_failed" else BANDWIDTH if item["id"] in _OF_RAILS else NCCL].append(item)
    faults[SOAK] += filter(_is_fault, evidence.after_soak or ())
    untested = {**_untested_by_verify(report), **_untested_by_benchmark(report, evidence)}
    return {
        name: Outcome(FAILED if found else NOT_RUN if untested[name] else PASSED, found, untested[name])
        for name, found in faults.items()
    }


def _is_fault(item: FindingData) -> bool:
    return item["severity"] != "info" and item["id"] not in _NOT_FAULTS


def _untested_by_verify(report: Report) -> dict[str, list[str]]:
    is_waived = any(item["id"] == "unchecked" and item["severity"] == "info" for item in report["findings"])
    others = [check for check in report["unchecked"] if not check.startswith((*_LINK_CHECKS, *_SELFTEST_CHECKS))]
    has_gpus = bool(report["summary"] and report["summary"]["gpus"])
    rails = rails_of(report)
    short = [r["name"] for r in rails if r["proven"] in (None, NOTHING) or (has_gpus and r["proven"] != GPU_MEMORY)]
    why = [item["message"] for item in report["findings"] if item["id"] == "selftest_incomplete"][:1]
    no_rail = [] if rails else ["It has no rail."]
    return {
        HEALTH: [f"Not checked: {listed(others)}."] if others and not is_waived else [],
        SELFTEST: [" ".join([f"It is not proven for {listed(short)}.", *why])] if short else no_rail,
        LINKS: [f"Not checked: {check}." for check in report["unchecked"] if check.startswith(_LINK_CHECKS)] or no_rail,
    }


def _untested_by_benchmark(report: Report, evidence: Evidence) -> dict[str, list[str]]:
    benchmark = evidence.benchmark
    if not (benchmark and benchmark["rails"]):
        why = [item["message"] for item in benchmark["findings"]] if benchmark else []
        return dict.fromkeys((BANDWIDTH, NCCL, SOAK), why or ["The benchmark did not finish."])
    own = [
        (end.rail, test) for test in benchmark["transfers"] for end, __ in both_ways(test) if end.host == report["host"]
    ]
    has_gpus = bool(report["summary"] and report["summary"]["gpus"])
    judged = {item["subject"] for item in benchmark["findings"] if item["id"] == "bandwidth_low"}
    measured = judged | {rail for rail, test in own if test["passed"]}
    rails = [rail["name"] for rail in rails_of(report)]
    bandwidth = (
        [f"There is no result for {listed(missing)}."] if (missing := [r for r in rails if r not in measured]) else []
    )
    bandwidth += list(
        dict.fromkeys(
            item["message"]
            for item in benchmark["findings"]
            if item["id"] == "not_measured" and item["subject"] != "NCCL"
        )
    )
    if has_gpus and not all(test["on_gpu"] for __, test in own):
        bandwidth.append("The transfers used host memory. GPU memory needs a perftest that was built for these GPUs.")
    absent = (
        "No run of nccl-tests gave a result. It needs two hosts, the program or an image of it, and srun or mpirun."
    )
    nccl = [
        item["message"] for item in benchmark["findings"] if (item["id"], item["subject"]) == ("not_measured", "NCCL")
    ]
    soak = [] if benchmark.get("soak_seconds") else ["Not every rail carried the soak's traffic."]
    if evidence.after_soak is None:
        soak.append("The counters were not read afterwards.")
    return {BANDWIDTH: bandwidth, NCCL: [absent] if benchmark["nccl_busbw"] is None else nccl, SOAK: soak}
