"""What amdgpu shows of a GPU's errors, and what ROCm and RCCL need of the kernel."""

from __future__ import annotations

import re

from .. import hardware
from ..facts import Facts, JobNeeds, Ras
from . import pci
from .modules import PEER_MEMORY_SYMBOL
from .tree import Tree

_HIP_FOLDERS = ("/opt/rocm/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64")


def add_error_counts(tree: Tree, facts: Facts) -> None:
    """Add each of AMD's GPUs' uncorrected errors to the facts, by hardware block.

    XGMI's errors are one of these blocks. The file xgmi_error is not read, as reading it clears it.
    """
    for gpu in facts["gpus"]:
        directory = f"/sys/bus/pci/devices/{gpu['pci']}/ras"
        names = tree.names(directory) if gpu["vendor"] == hardware.AMD else []
        counts = {
            name.removesuffix("_err_count"): re.search(
                r"^ue: ([0-9]+)", tree.text(f"{directory}/{name}") or "", re.MULTILINE
            )
            for name in names
            if name.endswith("_err_count")
        }
        if any(counts.values()):
            # A page is retired, pending, or has failed to be retired.
            pages = re.findall(r": [PF]$", tree.text(f"{directory}/gpu_vram_bad_pages") or "", re.MULTILINE)
            uncorrected = {block: int(found[1]) for block, found in counts.items() if found and int(found[1])}
            facts["pci"][gpu["pci"]]["ras"] = Ras(uncorrected=uncorrected, unretired_pages=len(pages))


def has_only_amd_gpus(tree: Tree) -> bool:
    """Return whether the machine has Instinct GPUs and none of NVIDIA's."""
    models = [
        gpu for gpu in pci.find_gpus(pci.read_functions(tree, [])) if hardware.gpu_model(gpu["vendor"], gpu["device"])
    ]
    return {gpu["vendor"] for gpu in models} == {hardware.AMD}


def add_job_needs(tree: Tree, needs: JobNeeds, facts: Facts) -> None:
    """Add what ROCm and RCCL need: a path to GPU memory, HIP, /dev/kfd and the kernel's options."""
    if "amdkfd" not in needs["memory_peers"] and (symbols := tree.data("/proc/kallsyms")):
        needs["has_peer_memory_symbol"] = PEER_MEMORY_SYMBOL.encode() in symbols
    if config := tree.text(f"/boot/config-{facts['kernel']['running']}"):
        needs["has_p2p_dmabuf"] = all(f"CONFIG_{name}=y" in config for name in ("PCI_P2PDMA", "DMABUF_MOVE_NOTIFY"))
    if found := [path for folder in _HIP_FOLDERS for path in tree.glob(f"{folder}/libamdhip64.so.*")]:
        needs["hip_library"] = found[0]
    if tree.is_live:
        needs["has_kfd"] = tree.exists("/dev/kfd")
    if any(gpu["model"].startswith("MI3") for gpu in facts["gpus"]) and (line := tree.text("/proc/cmdline")):
        words = (word.partition("=") for word in line.split())
        given = {f"{key}={value}" for key, __, values in words for value in values.split(",")}
        has_intel_cpu = "GenuineIntel" in (tree.text("/proc/cpuinfo") or "")
        required = ["iommu=pt", "pci=realloc=off", "pci=bfsort", *(["intel_iommu=on"] if has_intel_cpu else [])]
        needs["missing_kernel_options"] = [option for option in required if option not in given]
