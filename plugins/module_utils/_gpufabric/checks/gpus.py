"""Whether each GPU is there, is the driver's, and is well."""

from __future__ import annotations

from collections.abc import Iterator

from .. import hardware
from ..common import counted, listed
from ..fabric.plan import FabricPlan
from ..fabric.ports import NO_FUNCTION
from ..facts import Facts, GpuHealth
from ..findings import SITE, Finding, error_if, finding
from ..lookups import is_bound
from ..nvidia_smi import BAD_FLAGS
from ..state import devices

# By nvidia-smi's name, the value of a GPU that is well.
_HEALTHY_FABRIC = {
    "state": "Completed",
    "status": "Success",
    "summary": "Healthy",
    "bandwidth": "Full",
    "route_recovery_in_progress": "False",
    "route_unhealthy": "False",
    "access_timeout_recovery": "False",
}
_LEAST_POWER_SHARE = 0.8
_LEAST_NVLINK_SHARE = 0.9
_REPLACE = "Drain the host, and have the GPU replaced."
RESET = "Drain the host and reboot it. If the error comes back, have the GPU replaced."


def check_count(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    count, expected = len(facts["gpus"]), plan.settings.rdma_expected_gpus
    if expected is not None and count < expected:
        message = f"The host has {counted(count, 'GPU')}, and rdma_expected_gpus is {expected}."
        yield finding("gpu_missing", "host", message, "Look for the others with `lspci` and `dmesg`.")
    elif not count and expected is None:
        message = "No GPU is on the PCI bus, so rails were chosen without them."
        yield finding("no_gpu", "host", message, "Check `lspci`.")


def check_binding(facts: Facts) -> Iterator[Finding]:
    bound = [gpu["device"] for gpu in facts["gpus"] if is_bound(facts, gpu["pci"])]
    for gpu in facts["gpus"]:
        function = facts["pci"][gpu["pci"]]
        if function.get("is_dead"):
            message = "The GPU's config space reads all ones, so it has fallen off the bus."
            yield finding("gpu_unusable", gpu["pci"], message, "Power-cycle the host, and check the GPU's seating.")
        elif function.get("driver") in ("vfio-pci", "pci-stub"):
            message = f"It is bound to {function['driver']}, so no job on this host can use it."
            yield finding("gpu_unusable", gpu["pci"], message, "Give it back to its driver, or waive this finding.")
        elif gpu["pci"] in facts.get("job_needs", {}).get("excluded_gpus", []):
            remedy = "Remove NVreg_ExcludedGpus from /etc/modprobe.d, and reboot."
            yield finding("gpu_unusable", gpu["pci"], "The driver's options exclude it, so no job can use it.", remedy)
        elif function.get("driver") is None and 2 * bound.count(gpu["device"]) >= len(facts["gpus"]):
            message = "The driver has taken the other GPUs of its model, and not this one."
            yield finding("gpu_unusable", gpu["pci"], message, "Look for the driver's reason in `dmesg`, and reboot.")


def check_driver(facts: Facts) -> Iterator[Finding]:
    """Report a GPU driver that is missing or blocked.

    An installed driver need not be loaded, as CUDA loads it.
    """
    modules = facts["modules"]
    if not devices.nvidia_gpus(facts):
        return
    for module, path in facts.get("job_needs", {}).get("blocked_modules", {}).items():
        message = f"{path} keeps the module from loading, and CUDA cannot start without it."
        yield finding(
            "driver_missing", module, message, f"Remove what blocks it in {path}, and run `modprobe {module}`."
        )
    if _driver_runs(facts):
        yield from _check_versions(facts)
    elif "nouveau" in modules["loaded"]:
        message = "nouveau runs in place of NVIDIA's driver, so CUDA finds no GPU."
        yield finding("driver_missing", "nvidia", message, f"Run {SITE}, which blocks nouveau, and reboot.")
    elif "nvidia" not in modules["installed"]:
        message = "NVIDIA's driver is neither loaded nor installed for this kernel, so CUDA finds no GPU."
        yield finding("driver_missing", "nvidia", message, f"Run {SITE}.")


def _check_versions(facts: Facts) -> Iterator[Finding]:
    """Report a loaded driver that is not the installed one, unless nvidia-smi has reported that."""
    loaded, installed = facts["driver"]["loaded_version"], facts["driver"]["installed_version"]
    if loaded and installed and loaded != installed and "gpu_query" not in facts:
        message = f"Driver {loaded} is loaded and {installed} is installed, so CUDA fails with a version mismatch."
        yield finding("gpu_query_failed", "nvidia", message, "Drain the host and reboot it.")


def check_health(facts: Facts) -> Iterator[Finding]:
    query = facts.get("gpu_query")
    if query is None:
        return
    if not query["is_installed"]:
        if not facts.get("job_needs", {}).get("driver_in_container"):
            message = "nvidia-smi is not installed, so the driver is incomplete and the GPUs' health is not known."
            yield finding("library_missing", "nvidia-smi", message, "Install the driver's package that has it.")
        return
    if query["failure"]:
        message = f"The driver does not answer for the GPUs: {query['failure']}."
        yield finding("gpu_query_failed", "nvidia-smi", message, "Read `dmesg`, then drain the host and reboot it.")
        return
    unusable = {item.subject for item in check_binding(facts)}
    for address in devices.nvidia_gpus(facts):
        if address in query["gpus"]:
            yield from _check_gpu(address, query["gpus"][address])
        elif address not in unusable:
            message = "The GPU is on the PCI bus, but nvidia-smi does not list it."
            yield finding("gpu_unusable", address, message, "Look for the driver's reason in `dmesg`, and reboot.")
    yield from _check_nvlinks(facts, query["gpus"])


def _driver_runs(facts: Facts) -> bool:
    return "nvidia" in facts["modules"]["loaded"] or facts["driver"]["loaded_version"] is not None


def _check_gpu(address: str, gpu: GpuHealth) -> Iterator[Finding]:
    faults = {
        f"the driver asks for the recovery action {gpu['recovery_action']}": gpu["recovery_action"]
        not in (None, "None"),
        "faulty memory stays in use until a reset": gpu["remap_pending"],
        "a remapping of faulty memory has failed": gpu["remap_failed"],
        f"it has had {counted(gpu['uncorrected_ecc'] or 0, 'uncorrected ECC error')}": gpu["uncorrected_ecc"],
        f"it gives an error in place of {listed(gpu['unreadable'])}": gpu["unreadable"],
        **{BAD_FLAGS[flag][0]: True for flag in gpu.get("flags", [])},
    }
    remedy = _REPLACE if any(BAD_FLAGS[flag][1] for flag in gpu.get("flags", [])) else RESET
    if found := [fault for fault, applies in faults.items() if applies]:
        yield finding("gpu_unhealthy", address, f"nvidia-smi says that {listed(found)}.", remedy)
    if gpu["slowdowns"]:
        message = f"Its clocks are at half speed or less, because of {listed(gpu['slowdowns'])}."
        yield finding("gpu_slowed", address, message, "Check the host's cooling and power supplies.")
    if (share := gpu.get("power_share") or 1) < _LEAST_POWER_SHARE:
        message = f"Its power limit is {share:.0%} of the default."
        yield finding(
            "gpu_slowed", address, message, "Raise it with `nvidia-smi -pl`, or waive this finding.", "warning"
        )
    if gpu.get("compute_mode") == "Prohibited":
        yield finding("gpu_unusable", address, "The GPU's compute mode admits no job.", "Run `nvidia-smi -c DEFAULT`.")
    fabric = gpu["fabric"]
    wrong = [f"{name} is {fabric[name]}" for name, good in _HEALTHY_FABRIC.items() if fabric.get(name, good) != good]
    if wrong and "state" in fabric:
        message = f"It has not joined the NVLink fabric in good health: {listed(wrong)}."
        yield finding("gpu_fabric_down", address, message, "Read `journalctl -u nvidia-fabricmanager`.")


def _check_nvlinks(facts: Facts, gpus: dict[str, GpuHealth]) -> Iterator[Finding]:
    """Report GPUs that have too few NVLinks up.

    With NVSwitches every link must be up. Without, links go unused, but each GPU of a model has as many.
    """
    linked = {address: gpu for address, gpu in gpus.items() if not gpu["mig"]}  # MIG turns NVLink off
    for address, gpu in linked.items():
        # The switches of an NVL72 rack are not on the tray's bus, and show only in the fabric's state.
        is_in_rack = devices.has_imex(facts)
        is_switched = devices.has_nvswitch(facts) or (is_in_rack and "state" in gpu["fabric"])
        up = gpu["nvlinks_up"]
        most = max(other["nvlinks_up"] for other in linked.values() if other["name"] == gpu["name"])
        if is_switched:
            most = max(most, up + gpu["nvlinks_down"])
        alike = [
            speed
            for other in linked.values()
            if other["name"] == gpu["name"]
            for speed in other.get("nvlink_speeds", [])
        ]
        if (slowest := min(gpu.get("nvlink_speeds") or [0])) and slowest < _LEAST_NVLINK_SHARE * max(alike):
            message = f"One of its NVLinks runs at {slowest:g} GB/s, and others at {max(alike):g}."
            yield finding("nvlink_down", address, message, RESET)
        if up < most:
            # A bridge between two PCIe cards is optional.
            may_lack_bridge = not (
                up or is_switched or facts["pci"].get(address, NO_FUNCTION).get("device") in hardware.SXM
            )
            remedy = "If it has no NVLink bridge, waive this finding." if may_lack_bridge else RESET
            message = f"Only {up} of its {most} NVLinks are up."
            yield finding("nvlink_down", address, message, remedy, error_if(not may_lack_bridge))
        elif is_switched and not up and len(gpus) > 1:
            yield finding("nvlink_down", address, "It has NVSwitches, and no NVLink that is up.", RESET)
        elif is_in_rack and not up:
            message = "It has no NVLink that is up, and is in no NVLink fabric."
            yield finding("nvlink_down", address, message, "Check the rack's switch trays.", "warning")
