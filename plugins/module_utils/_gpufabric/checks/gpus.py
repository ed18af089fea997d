"""Whether each GPU is there, is the driver's, and is well."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import counted, listed
from ..fabric.plan import Plan
from ..facts import Facts, GpuHealth
from ..findings import Finding, finding
from ..state import devices

# Those that both gpud and Azure's node health checks take as serious.
SERIOUS_XIDS = {
    48: "an uncorrectable memory error",
    62: "a halted microcontroller",
    63: "memory that awaits remapping",
    64: "a failed remapping of memory",
    65: "a video processor's exception",
    68: "a video decoder's exception",
    69: "a graphics engine's error",
    74: "an NVLink error",
    79: "it fell off the bus",
    81: "a VGA subsystem's error",
    119: "its firmware timed out",
    120: "an error in its firmware",
}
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
_RESET = "Drain the host and reboot it. If that comes back, have the GPU replaced."


def check_count(facts: Facts, plan: Plan) -> Iterator[Finding]:
    count, expected = len(facts["gpus"]), plan.settings.rdma_expected_gpus
    if expected is not None and count < expected:
        message = f"The host has {counted(count, 'GPU')}, and rdma_expected_gpus is {expected}."
        yield finding("gpu_missing", "host", message, "Look for the others with `lspci` and `dmesg`.")
    elif not count and expected is None:
        message = "No GPU is on the PCI bus, so rails were chosen without them."
        yield finding("no_gpu", "host", message, "Check `lspci`.")


def check_binding(facts: Facts) -> Iterator[Finding]:
    for gpu in facts["gpus"]:
        function = facts["pci"][gpu["pci"]]
        if function.get("is_dead"):
            message = "Its config space reads all ones, so it has fallen off the bus."
            yield finding("gpu_unusable", gpu["pci"], message, "Power-cycle the host, and check the GPU's seating.")
        elif function.get("driver") in ("vfio-pci", "pci-stub"):
            message = f"It is bound to {function['driver']}, so no job on this host can use it."
            yield finding("gpu_unusable", gpu["pci"], message, "Give it back to its driver, or waive this finding.")


def check_driver(facts: Facts) -> Iterator[Finding]:
    """An installed driver need not be loaded, as CUDA loads it."""
    modules = facts["modules"]
    if not devices.nvidia_gpus(facts) or _driver_runs(facts):
        return
    if "nouveau" in modules["loaded"]:
        message = "nouveau runs in place of NVIDIA's driver, so CUDA finds no GPU."
        yield finding("driver_missing", "nvidia", message, "Run the site playbook, which blocks nouveau, and reboot.")
    elif "nvidia" not in modules["installed"]:
        message = "NVIDIA's driver is neither loaded nor installed for this kernel, so CUDA finds no GPU."
        yield finding("driver_missing", "nvidia", message, "Run the site playbook or the nvidia_driver role.")


def check_xids(facts: Facts) -> Iterator[Finding]:
    addresses = {address.rpartition(".")[0]: address for address in devices.nvidia_gpus(facts)}
    for xid in facts.get("xids", []):
        if xid["number"] in SERIOUS_XIDS:
            message = f"The driver has logged Xid {xid['number']} since boot: {SERIOUS_XIDS[xid['number']]}."
            yield finding("gpu_xid", addresses.get(xid["slot"], f"{xid['slot']}.0"), message, _RESET)


def check_health(facts: Facts) -> Iterator[Finding]:
    query = facts.get("gpu_query")
    if query is None:
        return
    if not query["is_installed"]:
        message = "The GPUs' health is not known, as nvidia-smi is not installed."
        yield finding("unreadable", "nvidia-smi", message, "Install the driver's package that has it.")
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
            message = "It is on the PCI bus, but nvidia-smi does not list it."
            yield finding("gpu_unusable", address, message, "Look for the driver's reason in `dmesg`, and reboot.")
    yield from _check_nvlinks(query["gpus"], devices.has_nvswitch(facts))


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
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        yield finding("gpu_unhealthy", address, f"nvidia-smi says that {listed(found)}.", _RESET)
    if gpu["slowdowns"]:
        message = f"Its clocks are at half speed or less, because of {listed(gpu['slowdowns'])}."
        yield finding("gpu_slowed", address, message, "Check the host's cooling and power supplies.")
    fabric = gpu["fabric"]
    wrong = [f"{name} is {fabric[name]}" for name, good in _HEALTHY_FABRIC.items() if fabric.get(name, good) != good]
    if wrong and "state" in fabric:
        message = f"It has not joined the NVLink fabric in good health: {listed(wrong)}."
        yield finding("gpu_fabric_down", address, message, "Read `journalctl -u nvidia-fabricmanager`.")


def _check_nvlinks(gpus: dict[str, GpuHealth], has_nvswitch: bool) -> Iterator[Finding]:
    """Cards with no bridge, and boards with no switch, leave links unused. Each of a kind has as many, though."""
    linked = {address: gpu for address, gpu in gpus.items() if not gpu["mig"]}  # MIG turns NVLink off
    for address, gpu in linked.items():
        up = gpu["nvlinks_up"]
        most = max(other["nvlinks_up"] for other in linked.values() if other["name"] == gpu["name"])
        if has_nvswitch:
            most = max(most, up + gpu["nvlinks_down"])
        if up < most:
            yield finding("nvlink_down", address, f"Only {up} of its {most} NVLinks are up.", _RESET)
        elif has_nvswitch and not up and len(gpus) > 1:
            yield finding("nvlink_down", address, "It has NVSwitches, and no NVLink that is up.", _RESET)
