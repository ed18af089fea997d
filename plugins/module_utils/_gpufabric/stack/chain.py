"""The steps in their order, and what one run of them remembers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Callable

from ..common import Data, listed
from . import dhcp, driver, host_command, kubelet, nccl, network, ofed, peermem, roce, seal, state, tuning
from .step import Host, Step


def _plan_nccl(step: Step) -> None:
    nccl.plan(step)
    # With older settings, the boot unit would undo this.
    if host_command.is_installed(step.host) and step.host.settings.host_command_install is not False:
        host_command.write_command(step)


def _plan_traffic_class(step: Step) -> None:
    """For the roce role on its own: an nccl.conf of ours follows a change of class."""
    settings = step.host.settings
    file = step.host.facts["files"].get(settings.nccl_conf_path, {})
    if file.get("ours") and settings.roce_qos and f"\nNCCL_IB_TC={settings.roce_tos}\n" not in file["text"]:
        _plan_nccl(step)


# The steps of `site`, in order.
CHAIN: dict[str, Callable[[Step], None]] = {
    "ofed": ofed.plan,
    "nvidia_driver": driver.plan,
    "host_tuning": tuning.plan,
    "peermem_build": peermem.plan_build,
    "peermem": peermem.plan_load,
    "fabric_network": network.plan,
    "roce": roce.plan,
    "nccl": _plan_nccl,
    "host_command_on_request": host_command.plan_on_request,
}
PLANNERS = {
    **CHAIN,
    "traffic_class": _plan_traffic_class,
    "host_command": host_command.plan,
    "seal": seal.plan,
    "fabric_dhcp": dhcp.plan,
    "kubelet_topology": kubelet.plan,
}
# These hold a GPU open for the life of the host, and no job suffers when they stop. /proc cuts names at 15 bytes.
_DAEMONS = (
    *("nvidia-persistenced", "nv-hostengine", "dcgm-exporter", "nv-fabricmanager", "nvlsm", "nvidia-imex"),
    *("nvidia-device-plugin", "gpu-feature-discovery", "nvidia-smi", "nvidia-powerd", "nvidia-gridd", "nvsm_core"),
    *("ibacm", "rdma-ndd", "srp_daemon", "opensm"),
)


def plan_steps(host: Host, names: Iterable[str]) -> dict[str, Step]:
    """Each step, planned as if those before it were done."""
    steps = {}
    for name in names:
        step = steps[name] = Step(host)
        with step.collecting_errors():
            PLANNERS[name](step)
        if step.disruptive or (step.errors and name in ("ofed", "nvidia_driver")):
            host = replace(host, ahead=True)
    return steps


def jobs(host: Host) -> list[str]:
    """The work that a disruptive change would harm."""
    idle = {name[:15] for name in (*_DAEMONS, *host.settings.rdma_busy_ignore)}
    return [
        *(
            f"{process['name']} (pid {process['pid']}) holds {process['uses']}"
            for process in host.facts["processes"]
            if process["uses"] and process["name"] not in idle
        ),
        *(f"Slurm job {job} is allocated here" for job in host.facts["slurm_jobs"]),
    ]


def owed_reboot(host: Host, steps: Iterable[str]) -> str:
    """Why the host should reboot for these steps' sake, or nothing."""
    settings = host.settings
    return listed(
        cause
        for step, cause in state.reboot_causes(host.facts).items()
        if step in steps
        and state.is_ours(host.facts, step, settings)
        and (step != "ofed" or settings.rdma_reboot_on_ofed)
    )


def initramfs_command(host: Host) -> list[str] | None:
    """Early boot would load the old modules from a stale initramfs."""
    facts: Data = host.facts
    ours = any(state.is_ours(facts, step, host.settings) for step in ("ofed", "nvidia_driver"))
    if not (ours and facts["boot"]["initramfs_stale"]):
        return None
    if facts["kernel"]["initramfs"].endswith(".img"):
        return ["dracut", "--force", facts["kernel"]["initramfs"], host.kernel]
    return ["update-initramfs", "-u", "-k", host.kernel]
