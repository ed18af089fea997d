"""What the self-test's outcome proves, and what its failures point at."""

from __future__ import annotations

from collections.abc import Iterator

from ..fabric.plan import Plan
from ..findings import Finding, finding
from ..selftest.model import DMABUF, HOST, PEERMEM, Failure, Outcome, Result

GPU_MEMORY, HOST_MEMORY, NOTHING = "GPU memory", "host memory only", "nothing"

_REDIRECTED = "ACS or the IOMMU probably misdirects traffic between the NIC and the GPU. See the other findings."
# A part of the call or the error, the method that it applies to, and the likely cause. The first that fits is taken.
_CAUSES = [
    ("in time", None, "The driver or the device probably hangs. Read `dmesg`, and reboot."),
    ("loading libibverbs", None, "Install libibverbs and its provider for this NIC."),
    ("loading libcuda", None, "Install the driver's CUDA library."),
    ("SYSTEM_NOT_READY", None, "Fabric manager is probably not running, or not done yet."),
    ("DRIVER_MISMATCH", None, "The loaded driver is probably not the installed one. Reboot."),
    ("no such device", None, "The NIC's provider library or /dev/infiniband is probably missing. Try `ibv_devinfo`."),
    ("EACCES", None, "This user may not open the device. Run as root."),
    ("ibv_query_gid", None, "The planned GID is probably gone. Check the rail's address."),
    (
        "to RTR",
        None,
        "The planned GID's slot is probably empty, or its address has no route. Check the rail's address.",
    ),
    ("to INIT", None, "NCCL_IB_PKEY probably names no slot of the port's table."),
    ("ENOMEM", HOST, "The limit on locked memory is probably too low. See `ulimit -l`."),
    ("ibv_reg_mr", PEERMEM, "nvidia_peermem is probably not registered with this RDMA stack. Run the site playbook."),
    ("ibv_reg_dmabuf_mr", None, "The kernel or the NIC's driver probably cannot map this GPU's DMA-BUF. Read `dmesg`."),
    ("ibv_poll_cq", HOST, "The port does not reach its own address. Check its address, VRF and partition."),
    ("ibv_poll_cq", None, _REDIRECTED),
    ("comparison", PEERMEM, _REDIRECTED),
    ("comparison", DMABUF, _REDIRECTED),
    ("CUDA_ERROR", None, "CUDA cannot use this GPU. Check it with `nvidia-smi`, and read `dmesg`."),
]


def proven(outcome: Outcome, plan: Plan) -> dict[str, str]:
    """By rail."""
    tested = {result["rail"]: _proven(result) for result in outcome["results"]}
    return {port.name: tested.get(port.name, NOTHING) for port in plan.rails}


def judge(outcome: Outcome) -> Iterator[Finding]:
    if outcome["skipped"]:
        message = f"The self-test did not run, as {outcome['skipped']}."
        yield finding("selftest_incomplete", "host", message, "Once that has passed, verify with verify_selftest=true.")
    for result in outcome["results"]:
        yield from _judge_rail(result)


def _proven(result: Result) -> str:
    passed = {attempt["method"] for attempt in result["attempts"] if attempt["failure"] is None}
    if passed - {HOST}:
        return GPU_MEMORY
    return HOST_MEMORY if passed else NOTHING


def _judge_rail(result: Result) -> Iterator[Finding]:
    rail, reached = result["rail"], _proven(result)
    failures = {attempt["method"]: attempt["failure"] for attempt in result["attempts"] if attempt["failure"]}
    faults = {method: failure for method, failure in failures.items() if not failure["is_lack"]}
    for method, failure in faults.items():
        # A job falls back to the other method where it cannot register, but not where a write goes wrong.
        has_fallback = reached == GPU_MEMORY and failure["call"].startswith("ibv_reg")
        name = "selftest_incomplete" if has_fallback else "selftest_failed"
        message = f"A write {_through(method, result)} failed at {failure['call']}: {failure['error']}."
        yield finding(name, rail, message, _likely_cause(method, failure))
    if faults or reached == GPU_MEMORY:
        return
    if failures:
        method, failure = next(iter(failures.items()))
        message = f"A write {_through(method, result)} could not be tried, at {failure['call']}: {failure['error']}."
        yield finding("selftest_incomplete", rail, message, _likely_cause(method, failure))
    elif result["gpu"]:
        message = f"A write to GPU {result['gpu']} could not be tried, as the host has neither peermem nor DMA-BUF."
        yield finding("selftest_incomplete", rail, message, "Run the site playbook.")


def _through(method: str, result: Result) -> str:
    if method != HOST:
        return f"to GPU {result['gpu']} through {method}"
    return f"to host memory, ahead of that to GPU {result['gpu']}," if result["gpu"] else "to host memory"


def _likely_cause(method: str, failure: Failure) -> str:
    said = f"{failure['call']} {failure['error']}"
    for sign, applies_to, cause in _CAUSES:
        if sign in said and applies_to in (None, method):
            return cause
    return "Read `dmesg`, and try the rail with the benchmark playbook."
