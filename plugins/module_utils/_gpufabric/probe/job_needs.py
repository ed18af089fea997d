"""What a job opens on its way to the first all-reduce: libraries, modules and shared memory."""

from __future__ import annotations

import re

from .. import hardware
from ..facts import Facts, JobNeeds
from ..paths import PROVIDER_FOLDERS
from . import amd
from .libraries import ask_libraries
from .tree import Tree

_MODPROBE_DIRECTORIES = ("/usr/lib/modprobe.d", "/lib/modprobe.d", "/run/modprobe.d", "/etc/modprobe.d")
# A `blacklist` line is no obstacle, as CUDA loads the modules by name.
_BLOCKED = re.compile(
    r"^[ \t]*(?:install[ \t]+(nvidia(?:[-_]uvm)?)[ \t]+\S*\b(?:true|false)"
    r"|alias[ \t]+(nvidia(?:[-_]uvm)?)[ \t]+off)\s*$",
    re.MULTILINE,
)
_LOCAL = ("/usr/local/lib", "/usr/local/lib64", "/usr/local/lib/x86_64-linux-gnu")
_VENDOR_PROVIDERS = {
    hardware.BROADCOM: ("bnxt_re", _LOCAL),
    hardware.PENSANDO: ("ionic", (*_LOCAL, *PROVIDER_FOLDERS)),
}
_MEMORY_PEERS = ("/sys/kernel/mm/memory_peers", "/sys/kernel/memory_peers", "/sys/memory_peers")


def read_job_needs(tree: Tree, facts: Facts, asks_libraries: bool) -> JobNeeds:
    vendors = {gpu["vendor"] for gpu in facts["gpus"]}
    needs: JobNeeds = {
        "blocked_modules": _blocked_modules(tree),
        "driver_in_container": tree.exists("/run/nvidia/driver/usr"),
        "excluded_gpus": [
            path.split("/")[-2]
            # On a live host nvidia-smi tells, and reading these files can wake a GPU.
            for path in ([] if tree.is_live else tree.glob("/proc/driver/nvidia/gpus/*/information"))
            if re.search(r"^GPU Excluded:\s*Yes", tree.text(path) or "", re.MULTILINE)
        ],
        "memory_peers": [name for directory in _MEMORY_PEERS for name in tree.names(directory)],
    }
    if tree.exists("/etc/libibverbs.d"):
        needs["providers"] = [name.removesuffix(".driver") for name in tree.names("/etc/libibverbs.d")]
    if providers := _vendor_providers(tree, facts):
        needs["vendor_providers"] = providers
    if size := re.findall(r"^\S+ /dev/shm tmpfs \S*\bsize=([0-9]+)k", tree.text("/proc/mounts") or "", re.MULTILINE):
        needs["shared_memory_mib"] = int(size[-1]) // 1024
    slurm = "".join(tree.text(f"{folder}/slurm.conf") or "" for folder in ("/etc/slurm", "/run/slurm/conf"))
    if tree.exists("/dev") and not re.search(r"(?im)^\s*SwitchType=switch/nvidia_imex", slurm):
        needs["imex_channels"] = len(tree.glob("/dev/nvidia-caps-imex-channels/channel*"))
    if hardware.AMD in vendors:
        amd.add_job_needs(tree, needs, facts)
    if asks_libraries:
        with_cuda = hardware.NVIDIA in vendors and not needs["driver_in_container"]
        devices = [device["name"] for device in facts["devices"]]
        if (devices or with_cuda) and (libraries := ask_libraries(devices, with_cuda)):
            needs["libraries"] = libraries
    return needs


def _vendor_providers(tree: Tree, facts: Facts) -> dict[str, str]:
    """Return the libraries of the providers that came with a vendor's driver.

    An image's own providers fit only the kernel's own drivers. A vendor's driver has another ABI.
    """
    vendors = {
        facts["pci"][device["pci"]]["vendor"]
        for device in facts["devices"]
        if device["pci"] in facts["pci"] and device["pci"]
    }
    found = {}
    for vendor, (name, folders) in _VENDOR_PROVIDERS.items():
        paths = [path for folder in folders if vendor in vendors for path in tree.glob(f"{folder}/lib{name}-rdmav*.so")]
        if readable := [path for path in paths if tree.stat(path)]:
            found[name] = readable[0]
    return found


def _blocked_modules(tree: Tree) -> dict[str, str]:
    # Of two files with one name, that in the later directory counts.
    files = {
        name: f"{directory}/{name}"
        for directory in _MODPROBE_DIRECTORIES
        for name in tree.names(directory)
        if name.endswith(".conf")
    }
    blocked = {
        "".join(names).replace("-", "_"): path
        for path in files.values()
        for names in _BLOCKED.findall(tree.text(path) or "")
    }
    for names in re.findall(r"\bmodule_blacklist=(\S+)", tree.text("/proc/cmdline") or ""):
        blocked.update(dict.fromkeys({"nvidia", "nvidia_uvm"} & set(names.split(",")), "/proc/cmdline"))
    return {name: path for name, path in blocked.items() if not tree.exists(f"/sys/module/{name}")}
