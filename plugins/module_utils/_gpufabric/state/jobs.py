"""Whether a host is busy."""

from __future__ import annotations

from ..common import listed
from ..facts import Facts
from ..settings.variables import Settings

# These hold a GPU open for the life of the host, and no job suffers when they stop.
_DAEMONS = """
    nvidia-persistenced nv-hostengine dcgm-exporter nv-fabricmanager nvlsm nvidia-imex nvidia-device-plugin
    gpu-feature-discovery nvidia-smi nvidia-powerd nvidia-gridd nvsm_core ibacm rdma-ndd srp_daemon opensm
"""
_NAME_BYTES = 15  # where /proc cuts a process's name
_SHOWN = 3


def busy_with(facts: Facts, settings: Settings) -> str:
    """The work that a disruptive change would harm, in words. It is empty for an idle host."""
    harmless = {name[:_NAME_BYTES] for name in (*_DAEMONS.split(), *settings.rdma_busy_ignore)}
    jobs = [
        f"{process['name']} (pid {process['pid']}) holds {process['uses']}"
        for process in facts["processes"]
        if process["uses"] and process["name"] not in harmless
    ]
    jobs += [f"Slurm job {job} is allocated here" for job in facts["slurm_jobs"]]
    if len(jobs) > _SHOWN:
        return f"{listed(jobs[:_SHOWN])} and {len(jobs) - _SHOWN} more"
    return listed(jobs)
