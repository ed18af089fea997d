"""What amdgpu shows of a GPU's errors, and what ROCm and RCCL need of the kernel."""

from __future__ import annotations

import re

from .. import hardware
from ..facts import Facts, JobNeeds, Ras
from .modules import PEER_MEMORY_SYMBOL
from .tree import Tree


def add_error_counts(tree: Tree, facts: Facts) -> None:
    """XGMI's errors are one of these blocks. The file xgmi_error is not read, as reading it clears it."""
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


def add_job_needs(tree: Tree, needs: JobNeeds, facts: Facts) -> None:
    """The first two are the places where RCCL looks for a path to GPU memory."""
    if "amdkfd" not in needs["memory_peers"] and (symbols := tree.data("/proc/kallsyms")):
        needs["has_peer_memory_symbol"] = PEER_MEMORY_SYMBOL.encode() in symbols
    if config := tree.text(f"/boot/config-{facts['kernel']['running']}"):
        needs["has_p2p_dmabuf"] = all(f"CONFIG_{name}=y" in config for name in ("PCI_P2PDMA", "DMABUF_MOVE_NOTIFY"))
    if tree.is_live:
        needs["has_kfd"] = tree.exists("/dev/kfd")
    if any(gpu["model"].startswith("MI3") for gpu in facts["gpus"]) and (line := tree.text("/proc/cmdline")):
        words = (word.partition("=") for word in line.split())
        given = {f"{key}={value}" for key, _, values in words for value in values.split(",")}
        has_intel_cpu = "GenuineIntel" in (tree.text("/proc/cpuinfo") or "")
        required = ["iommu=pt", "pci=realloc=off", "pci=bfsort", *(["intel_iommu=on"] if has_intel_cpu else [])]
        needs["missing_kernel_options"] = [option for option in required if option not in given]
