"""What the self-test's outcome proves, and what its failures point at."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from .. import paths
from ..common import InputError
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import SITE, VERIFY, Finding, finding
from ..records import read_record
from ..selftest.model import DMABUF, HOST, PEERMEM, Failure, Result, SelftestOutcome
from ..selftest.record import Record, earlier_results, is_fault, merged, stack_of
from ..selftest.targets import choose_targets, rails_that_cannot_loop

GPU_MEMORY, HOST_MEMORY, NOTHING = "GPU memory", "host memory only", "nothing"

_REDIRECTED = "ACS or the IOMMU probably misdirects traffic between the NIC and the GPU. See the other findings."
_DMABUF_FAILS = (
    "NCCL prefers DMA-BUF, and stops if it fails. Read `dmesg`. Where peermem works, set NCCL_DMABUF_ENABLE=0 in"
    " nccl_settings."
)
_IN_VRF = "None needed. Before DOCA 3.2 and Linux 6.18, a rail in a VRF cannot reach itself; use the benchmark."
_EARLIER = "An earlier self-test failed, and none has passed since. "
# A part of the call or the error, the method that it applies to, and the likely cause. The first that fits is taken.
_CAUSES = [
    ("in time", None, "The driver or the device probably hangs. Read `dmesg`, and reboot."),
    ("loading libibverbs", None, "Install libibverbs and its provider for this NIC."),
    ("STUB_LIBRARY", None, "The toolkit's stub hides the driver's libcuda. Remove its `stubs` from the library path."),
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
    (
        "ibv_reg_mr",
        PEERMEM,
        f"nvidia_peermem, or amdgpu, is probably not registered with this RDMA stack. Run {SITE}.",
    ),
    ("ENOTSUPP", None, "The driver allows no direct path between this GPU and this NIC. Lower nccl_net_gdr_level."),
    ("ibv_reg_dmabuf_mr", None, _DMABUF_FAILS),
    ("MemGetHandleForAddressRange", None, _DMABUF_FAILS),
    ("ibv_poll_cq", HOST, "The port does not reach its own address. Check its address, VRF and partition."),
    ("ibv_poll_cq", None, _REDIRECTED),
    ("comparison", PEERMEM, _REDIRECTED),
    ("comparison", DMABUF, _REDIRECTED),
    ("libamdhip64", None, "Install the HIP runtime again; `ldd` on that file names what it lacks."),
    ("hipError", None, "HIP cannot use this GPU. Check it with `amd-smi list`, and read `dmesg`."),
    ("CUDA_ERROR", None, "CUDA cannot use this GPU. Check it with `nvidia-smi`, and read `dmesg`."),
]


def proven(outcome: SelftestOutcome, plan: FabricPlan) -> dict[str, str]:
    """Return, by rail, what the self-test has proven."""
    tested = {result["rail"]: _proven(result) for result in outcome["results"]}
    return {port.name: tested.get(port.name, NOTHING) for port in plan.rails}


def judge(outcome: SelftestOutcome, cannot_loop: Collection[str] = ()) -> Iterator[Finding]:
    """Report the self-test's failures.

    `cannot_loop` names the rails that cannot reach their own address, however healthy they are.
    """
    if outcome["skipped"]:
        message = f"The self-test did not run, as {outcome['skipped']}."
        yield finding(
            "selftest_incomplete",
            "host",
            message,
            f"Once that has passed, run {VERIFY} with `-e verify_selftest=true`.",
        )
    for result in outcome["results"]:
        yield from _judge_rail(result, result["rail"] in cannot_loop)


def check_selftest(facts: Facts, plan: FabricPlan, tested: SelftestOutcome | None) -> Iterator[Finding]:
    """Judge this run's test, if there was one, and the recorded failures that it has not cleared."""
    cannot_loop, rails = rails_that_cannot_loop(facts, plan), {port.name for port in plan.rails}
    now = list(judge(tested, cannot_loop)) if tested else []
    yield from now
    results = tested["results"] if tested else []
    try:
        record = read_record(facts, paths.SELFTEST_RECORD, Record)
    except InputError as error:
        if not results:
            yield finding(
                "unreadable", paths.SELFTEST_RECORD, str(error), f"Run {VERIFY} with `-e verify_selftest=true`."
            )
        return
    standing = merged(record["results"], choose_targets(facts, plan), results) if record else []
    for item in judge({"skipped": None, "results": standing}, cannot_loop):
        if item.id == "selftest_failed" and item.subject in rails and item not in now:
            yield as_earlier_failure(item)


def as_earlier_failure(item: Finding) -> Finding:
    if item.message.startswith(_EARLIER):
        return item
    return replace(
        item, message=_EARLIER + item.message, remedy=f"{item.remedy} Then run {VERIFY} with `-e verify_selftest=true`."
    )


def is_due(facts: Facts, plan: FabricPlan) -> bool:
    """Return whether the host has rails, and they have not passed a self-test with the software that runs now."""
    try:
        record = read_record(facts, paths.SELFTEST_RECORD, Record)
    except InputError:
        return True
    targets = choose_targets(facts, plan)
    if record is None or record["stack"] != stack_of(facts, targets):
        return bool(targets)
    return any(item.id == "selftest_failed" for item in check_selftest(facts, plan, None))


def missed_gpu_memory(facts: Facts, plan: FabricPlan) -> bool:
    """Return whether the recorded test could not reach the GPU of some rail."""
    rails = {port.name for port in plan.rails}
    return any(each["gpu"] and each["rail"] in rails and _proven(each) != GPU_MEMORY for each in earlier_results(facts))


def _proven(result: Result) -> str:
    passed = {attempt["method"] for attempt in result["attempts"] if attempt["failure"] is None}
    if passed - {HOST}:
        return GPU_MEMORY
    return HOST_MEMORY if passed else NOTHING


def _judge_rail(result: Result, cannot_loop: bool) -> Iterator[Finding]:
    rail, reached = result["rail"], _proven(result)
    failures = {attempt["method"]: attempt["failure"] for attempt in result["attempts"] if attempt["failure"]}
    faults = {each["method"]: failures[each["method"]] for each in result["attempts"] if is_fault(each)}
    for method, failure in faults.items():
        message = f"A write {_through(method, result)} failed at {failure['call']}: {failure['error']}."
        if cannot_loop and method == HOST and failure["call"] in ("ibv_modify_qp to RTR", "ibv_poll_cq"):
            yield finding("selftest_incomplete", rail, message, _IN_VRF)
            continue
        # NCCL takes DMA-BUF where it can, and so never finds out that peermem cannot register.
        is_unused = method == PEERMEM and reached == GPU_MEMORY and failure["call"].startswith("ibv_reg")
        yield finding(
            "selftest_incomplete" if is_unused else "selftest_failed", rail, message, _likely_cause(method, failure)
        )
    if faults or reached == GPU_MEMORY:
        return
    if failures:
        method, failure = next(iter(failures.items()))
        message = f"A write {_through(method, result)} could not be tried, at {failure['call']}: {failure['error']}."
        yield finding("selftest_incomplete", rail, message, _likely_cause(method, failure))
    elif result["gpu"]:
        message = f"A write to GPU {result['gpu']} could not be tried, as the host has neither peermem nor DMA-BUF."
        yield finding("selftest_incomplete", rail, message, f"Run {SITE}.")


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
