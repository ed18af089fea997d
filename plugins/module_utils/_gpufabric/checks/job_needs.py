"""Whether a job finds the libraries, device nodes and shared memory that it opens."""

from __future__ import annotations

from collections.abc import Iterator

from .. import hardware
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..facts import Facts, RdmaDevice
from ..findings import SITE, Finding, finding
from ..probe.libraries import NOT_LISTED, VERBS
from ..state.stack import has_driver

_LEAST_SHARED_MIB = 512
_PROVIDERS = {hardware.MELLANOX: "mlx5", hardware.BROADCOM: "bnxt_re", "8086": "irdma", hardware.PENSANDO: "ionic"}
_INSTALL_PROVIDERS = (
    "Install the NIC's provider (ibverbs-providers, or libibverbs on EL), and check with `ibv_devinfo`."
)


def check_job_needs(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    needs = facts.get("job_needs", {})
    for library in needs["libraries"]["missing"] if "libraries" in needs else ():
        if library == VERBS and plan.rails:
            message = "This library cannot be loaded, so NCCL falls back to TCP."
            yield finding(
                "library_missing", library, message, f"Install libibverbs1 (libibverbs on EL), or run {SITE}."
            )
        elif library != VERBS and has_driver(facts):
            remedy = "Install the driver's libraries at the version of its kernel module, and run `ldconfig`."
            yield finding("library_missing", library, "This library cannot be loaded, so no job can use a GPU.", remedy)
    devices = {device["name"]: device for device in facts["devices"]}
    for port in plan.rails:
        if fault := _device_fault(facts, devices[port.device], port):
            yield finding("rdma_device_unusable", port.name, f"Jobs cannot open it: {fault[0]}.", fault[1])
    size = needs.get("shared_memory_mib")
    if size is not None and 0 < size < min(_LEAST_SHARED_MIB, (facts.get("memory_mib") or 2**20) // 4):
        message = f"It holds {size} MiB. NCCL's ranks share buffers there, and die with a bus error when it is full."
        remedy = "Run `mount -o remount,size=50% /dev/shm` and correct /etc/fstab. For Docker, pass --shm-size=1g."
        yield finding("shared_memory_small", "/dev/shm", message, remedy)


def _device_fault(facts: Facts, device: RdmaDevice, port: Port) -> tuple[str, str] | None:
    """Return the cause and its remedy."""
    needs = facts.get("job_needs", {})
    if device.get("node") == "missing":
        remedy = "Run `modprobe ib_uverbs`, or give the container the nodes in /dev/infiniband."
        return "it has no node in /dev/infiniband", remedy
    if device.get("node") == "private":
        remedy = "Install rdma-core, whose udev rules open the nodes to all users, and run `udevadm trigger`."
        return "only root may use its node in /dev/infiniband", remedy
    provider = None if device.get("software") else _PROVIDERS.get(port.ids[0] or "")
    if "libraries" in needs:
        cause = needs["libraries"]["unopened"].get(port.device)
        if cause == NOT_LISTED and provider in needs.get("providers", ()):
            mismatch = (
                f"libibverbs has a {provider} provider and does not list it, so that does not fit the kernel's driver"
            )
            return mismatch, "Install the provider that came with the driver. `ibv_devinfo` prints both ABI versions."
        return (
            (cause, _INSTALL_PROVIDERS if cause == NOT_LISTED else "Read `dmesg`, and try `ibv_devinfo`.")
            if cause
            else None
        )
    if provider and provider not in needs.get("providers", [provider]):
        return f"libibverbs has no {provider} provider in /etc/libibverbs.d", _INSTALL_PROVIDERS
    return None
