"""The errors that NVIDIA's driver has logged, judged by the first action in NVIDIA's Xid catalogue."""

from __future__ import annotations

from collections.abc import Iterator

from ..facts import Facts, Xid
from ..findings import Finding, finding
from ..state import devices
from .gpus import RESET

# The catalogue asks for a reset of the GPU, a reboot or a repair. Those that it blames on the program are left out.
_ERRORS = {
    46: "it stopped processing",
    48: "an uncorrectable memory error",
    54: "its auxiliary power is not connected",
    62: "a halted microcontroller",
    64: "a failed remapping of memory",
    74: "an NVLink error",
    79: "it fell off the bus",
    95: "an uncontained memory error",
    110: "a security fault",
    119: "its firmware timed out",
    120: "an error in its firmware",
    136: "an NVLink failed to train",
    140: "an unrecovered ECC error",
    143: "it failed to initialise",
    155: "an NVLink error that software detected",
    156: "it retired a resource",
    158: "a fatal timeout",
}
_WARNINGS = {
    109: "a context switch timed out, which a program can cause too",
    154: "its recovery action changed, which nvidia-smi shows",
}
_NVLINK5 = range(144, 151)  # each line says itself whether it is fatal


def check_xids(facts: Facts) -> Iterator[Finding]:
    addresses = {address.rpartition(".")[0]: address for address in devices.nvidia_gpus(facts)}
    for xid in facts.get("xids", []):
        if judged := _judge(xid):
            name = "SXid" if xid.get("of_switch") else "Xid"
            message = f"The driver has logged {name} {xid['number']} since boot: {judged[0]}."
            yield finding("gpu_xid", addresses.get(xid["slot"], f"{xid['slot']}.0"), message, RESET, judged[1])


def _judge(xid: Xid) -> tuple[str, str] | None:
    """Return its meaning and its severity."""
    number = xid["number"]
    if xid.get("of_switch"):
        return "a fatal error in an NVSwitch", "error"
    if number in _NVLINK5 and xid.get("fatal"):
        return "a fatal NVLink error", "error"
    if number in _ERRORS:
        return _ERRORS[number], "error"
    return (_WARNINGS[number], "warning") if number in _WARNINGS else None
