"""The modules, services and limits that GPUDirect needs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common import listed, upstream
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..settings.variables import Settings
from ..state import amdgpu, devices, ibgda, kernel, stack
from ..state.reboot import reboot_causes

_FABRIC_MANAGER = re.compile(r"nvidia-fabric-?manager(-[0-9]+)?")
_RUN_SITE = f"Run {SITE}"


def check_gpudirect(facts: Facts, settings: Settings, running: bool) -> Iterator[Finding]:
    """Report why NICs cannot reach the GPUs' memory.

    `running` says whether the loaded modules belong to the kernel that is being judged.
    """
    if not devices.can_have_gpudirect(facts):
        return
    loaded = facts["modules"]["loaded"] if running else {}
    if "nv_peer_mem" in loaded:
        message = "The retired nv_peer_mem is loaded, and nvidia_peermem cannot register beside it."
        yield finding("peermem_legacy", "nv_peer_mem", message, f"{_RUN_SITE}, which replaces it.")
    obstacles = stack.dmabuf_obstacles(facts)
    fault = stack.peermem_fault(facts)
    if settings.rdma_gpudirect == "dmabuf":
        if obstacles:
            message = f"GPUDirect cannot work through DMA-BUF: {listed(obstacles)}."
            yield finding("dmabuf_unavailable", "host", message, "Correct that, or set rdma_gpudirect=auto.")
    elif stack.gpudirect(facts, settings) == "dmabuf" and not obstacles:
        return
    elif fault and "nvidia_peermem" not in loaded:
        yield finding(fault[0], "nvidia_peermem", fault[1], f"{_RUN_SITE}, which builds OFED and then the driver.")
    elif not _has_peermem(facts, running):
        message = f"nvidia_peermem is not {'loaded' if running else 'installed'}"
        if obstacles and settings.rdma_gpudirect == "auto":
            message += f", and DMA-BUF cannot serve instead ({listed(obstacles)})"
        yield finding(
            "peermem_missing", "nvidia_peermem", f"{message}, so NCCL copies through host memory.", f"{_RUN_SITE}."
        )


def _has_peermem(facts: Facts, running: bool) -> bool:
    if running:
        return stack.runs_peermem(facts)
    return "nvidia_peermem" in facts["modules"]["installed"]


def check_fabric_manager(facts: Facts) -> Iterator[Finding]:
    # An image has no GPUs, and may yet boot on a host with NVSwitches.
    if facts["gpus"] and not devices.has_nvswitch(facts):
        return
    driver = facts["driver"]["installed_version"] or facts["driver"]["loaded_version"]
    managers = {
        name: upstream(version) for name, version in facts["packages"].items() if _FABRIC_MANAGER.fullmatch(name)
    }
    remedy = "Install both at one version and lock them; site does so with nvidia_driver_source=nvidia."
    for name, version in managers.items():
        if driver and version != driver:
            message = (
                f"Fabric manager is {version} and the driver {driver}, so it aborts and CUDA fails with error 802."
            )
            yield finding("fabric_manager_mismatch", name, message, remedy)
    # A driver with no package came from a runfile or a container, and so may its fabric manager.
    packaged = any(upstream(version) == driver for version in facts["packages"].values())
    if devices.has_nvswitch(facts) and packaged and not managers:
        message = "The host has NVSwitches and no fabric manager, so CUDA fails with error 802."
        yield finding("fabric_manager_mismatch", "host", message, remedy)
    if devices.has_nvlink5(facts):
        lacks = {"nvlsm": "nvlsm" not in facts["packages"], "ib_umad": "ib_umad" not in facts["modules"]["loaded"]}
        lacking = [name for name, is_lacking in lacks.items() if is_lacking]
        message = (
            "A ConnectX manages the NVSwitches. Its ports are no rails, and fabric manager needs nvlsm and ib_umad."
        )
        advice = f"{listed(lacking)} not found: site adds both with the driver." if lacking else "None needed."
        yield finding("nvswitch_management", "host", message, advice)


def check_nvlink_services(facts: Facts) -> Iterator[Finding]:
    if not facts["os"]["systemd"]:
        return
    manager = facts["services"].get("nvidia-fabricmanager")
    if devices.has_nvswitch(facts) and manager and not manager["active"]:
        message = "Fabric manager is not running, so CUDA fails with error 802."
        remedy = "Read `journalctl -u nvidia-fabricmanager`, then enable and start it."
        yield finding("fabric_manager_down", "nvidia-fabricmanager", message, remedy)


def check_ibgda(facts: Facts, settings: Settings) -> Iterator[Finding]:
    if not settings.rdma_ibgda or "ibgda" in reboot_causes(facts):
        return
    in_effect = ibgda.is_in_effect(facts)
    if in_effect is None:
        message = "Whether the options for IBGDA took effect cannot be read from /proc/driver/nvidia/params."
        yield finding("unreadable", "nvidia", message, "Load the driver, as `nvidia-smi` does, and verify again.")
    elif not in_effect:
        message = "The driver runs without the options for IBGDA, so a GPU cannot drive a NIC itself."
        remedy = f"Run {SITE}. If that does not help, look for other NVreg_ options with `modprobe --showconfig`."
        yield finding("ibgda_inactive", "nvidia", message, remedy)


def check_versions(facts: Facts, settings: Settings) -> Iterator[Finding]:
    """Report a driver or DOCA version that differs from the one that the operator named."""
    driver, wanted = (
        facts["driver"]["loaded_version"] or facts["driver"]["installed_version"],
        settings.nvidia_driver_version,
    )
    if driver and wanted and not f"{driver}.".startswith(f"{wanted}."):
        message = f"The driver is {driver}, and nvidia_driver_version is {wanted}."
        yield finding("driver_mismatch", "nvidia", message, f"Run {SITE}.")
    if (of_amd := amdgpu.release(facts)) and settings.amd_driver_version not in (None, of_amd):
        message = f"AMD's driver is {of_amd}, and amd_driver_version is {settings.amd_driver_version}."
        yield finding("driver_mismatch", "amdgpu", message, f"Run {SITE}.")
    package, __, pinned = settings.doca_ofed_package.partition("=")
    doca = facts["packages"].get(package)
    release = pinned or settings.ofed_version
    if doca and release and upstream(doca) != upstream(release):
        message = f"DOCA is {upstream(doca)}, and the variables ask for {upstream(release)}."
        yield finding("ofed_mismatch", package, message, f"Run {SITE}.")


def check_readable(facts: Facts) -> Iterator[Finding]:
    for subject, cause in facts.get("read_failures", {}).items():
        message = f"The host's {subject} are not known, as {cause}."
        yield finding("unreadable", subject, message, "Repair that, and run the playbook again.")


def check_reboot(facts: Facts, settings: Settings) -> Iterator[Finding]:
    causes = list(dict.fromkeys(reboot_causes(facts).values()))
    if awaited := kernel.awaited_upgrade(facts, settings.rdma_kernel_upgrade):
        causes.append(f"kernel {awaited} is installed and does not run yet")
    if causes:
        yield finding(
            "reboot_pending", "host", f"A reboot is required: {listed(causes)}.", f"Reboot, then run {SITE} again."
        )
