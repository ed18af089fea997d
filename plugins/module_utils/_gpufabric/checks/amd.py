"""Whether AMD's GPUs have their driver, are well, and can be reached by a NIC."""

from __future__ import annotations

from collections.abc import Iterator

from .. import paths
from ..common import counted, listed
from ..fabric import amd, nccl_model
from ..fabric.plan import FabricPlan
from ..facts import Facts, Ras
from ..findings import SITE, Finding, finding
from ..lookups import text_of
from ..state import amdgpu, devices
from .gpus import RESET


def check_amdgpu_build(facts: Facts) -> Iterator[Finding]:
    """Report an amdgpu that was not built against the installed OFED.

    This applies to an image too. A module with no peer memory is no fault where RCCL takes DMA-BUF.
    """
    fault, is_linked = amdgpu.build_fault(facts), amdgpu.is_linked_to_rdma(facts)
    if fault and devices.has_only_other_gpus(facts) and (is_linked or not amd.takes_dmabuf(facts)):
        name = "peermem_mismatch" if is_linked else "peermem_stub"
        yield finding(
            name, "amdgpu", fault, f"Run {SITE}, which builds amdgpu again unless amd_driver_source is existing."
        )


def check_amd(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    gpus, needs = amd.gpus(facts), facts.get("job_needs", {})
    if not gpus:
        return
    # A copy of a host may lack every link from a device to its driver.
    shows_drivers = any(function.get("driver") for function in facts["pci"].values())
    if shows_drivers and all(facts["pci"][gpu].get("driver") is None for gpu in gpus):
        message = "No driver has taken the GPUs, so ROCm finds none."
        remedy = f"Run {SITE}. If it has installed the driver, run `modprobe amdgpu` and read `dmesg`."
        yield finding("driver_missing", "amdgpu", message, remedy)
        return
    if needs.get("has_kfd") is False and amdgpu.drives_gpus(facts):
        remedy = "Read `dmesg` for lines of kfd. In a container, pass the device in."
        yield finding("driver_missing", "/dev/kfd", "/dev/kfd is missing, and ROCm cannot start without it.", remedy)
    for gpu in gpus:
        if "ras" in facts["pci"][gpu]:
            yield from _check_errors(gpu, facts["pci"][gpu]["ras"])
    if plan.rails:
        yield from _check_path_to_memory(facts)
    if (missing := needs.get("missing_kernel_options")) and not facts["os"]["virtual"]:
        message = f"The kernel's command line lacks {' '.join(missing)}, which AMD requires for these GPUs."
        yield finding("kernel_options_missing", "host", message, "Add that to the boot loader's options, and reboot.")


def _check_errors(gpu: str, ras: Ras) -> Iterator[Finding]:
    faults = [f"{counted(count, 'uncorrected error')} in its {block}" for block, count in ras["uncorrected"].items()]
    faults += [f"{counted(ras['unretired_pages'], 'faulty page')} still in use"] if ras["unretired_pages"] else []
    if faults:
        yield finding("gpu_unhealthy", gpu, f"Its driver counts {listed(faults)}.", RESET)


def _check_path_to_memory(facts: Facts) -> Iterator[Finding]:
    if not amd.lacks_peer_memory(facts) or any(check_amdgpu_build(facts)):
        return
    keys = nccl_model.parse_conf(text_of(facts, paths.RCCL_CONF))
    keys.update({variable["key"]: variable["value"] for variable in facts["nccl_environment"]})
    has_dmabuf = facts.get("job_needs", {}).get("has_p2p_dmabuf")
    if has_dmabuf and nccl_model.integer(keys, amd.DMABUF_KEY, 0):
        return
    remedy = (
        f"Run {SITE}, which writes {amd.DMABUF_KEY}=1, and do not set that to 0."
        if has_dmabuf
        else f"With NVIDIA's NICs, set ofed_source=nvidia and amd_driver_source=amd, and run {SITE}. Otherwise"
        " boot a kernel whose file /boot/config-RELEASE has CONFIG_PCI_P2PDMA=y and CONFIG_DMABUF_MOVE_NOTIFY=y."
    )
    message = "RCCL finds neither peer memory nor DMA-BUF, so it copies through host memory."
    yield finding("peermem_missing", "amdgpu", message, remedy)
