"""An MPIJob's log, judged by what the job was asked to show."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric.fabric.topology import DISTANCES
from ....module_utils._gpufabric.findings import Finding
from ..benchmark.capacity import host_capacity
from ..benchmark.collective import least_busbw
from ..benchmark.nccl_run import judge_run
from .networks import Networks
from .workloads import job_levels

_LEVELS = ("LOC", *DISTANCES)


def judge_job(job: str, log: str, networks: Networks) -> tuple[float | None, list[Finding]]:
    """Judge a job's log. A job that turns GPUDirect off for comparison need not reach the rails' rate."""
    shape, settings, level = networks.shape, networks.settings, job_levels(networks).get(job)
    is_too_low = level is not None and _LEVELS.index(level) < _LEVELS.index(shape["distance"] or "PIX")
    is_held_back = is_too_low or settings.kubernetes_fabric_gdr_read is False
    capacity = host_capacity([rail["rate"] for rail in shape["rails"]], shape["gpu_limit"])
    busbw, found = judge_run(log, least_busbw(0 if is_held_back else capacity, settings), networks.ports)
    return busbw, [_as_asked(item) if is_held_back and item.id == "gpudirect_unused" else item for item in found]


def _as_asked(item: Finding) -> Finding:
    return replace(item, severity="info", remedy="None needed: the job's variables ask for that.")
