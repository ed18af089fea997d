"""Whether a host is busy."""

from __future__ import annotations

from .. import paths
from ..common import truncated_list
from ..facts import Facts
from ..settings.variables import Settings
from .virtual_functions import vfs_in_use

# These hold a GPU open for the life of the host, and no job suffers when they stop.
_DAEMONS = """
    nvidia-persistenced nv-hostengine dcgm-exporter nv-fabricmanager nvlsm nvidia-imex nvidia-device-plugin
    gpu-feature-discovery nvidia-smi nvidia-powerd nvidia-gridd nvsm_core ibacm rdma-ndd srp_daemon opensm
"""
_NAME_BYTES = 15  # where /proc cuts a process's name
_SHOWN = 3


def busy_with(facts: Facts, settings: Settings) -> str:
    """Return the work that a disruptive change would harm, in words. It is empty for an idle host."""
    jobs = [
        f"{process['name']} (pid {process['pid']}) holds {process['uses']}"
        for process in facts["processes"]
        if process["uses"] and not is_harmless(process["name"], settings.rdma_busy_ignore)
    ]
    jobs += [f"Slurm job {job} is allocated here" for job in facts["slurm_jobs"]]
    if settings.sriov_vfs or paths.SRIOV_RECORD in facts["files"]:
        jobs += vfs_in_use(facts)
    return truncated_list(jobs, _SHOWN)


def is_harmless(process: str, also: tuple[str, ...] = ()) -> bool:
    return any(process == name[:_NAME_BYTES] for name in (*_DAEMONS.split(), *also))
