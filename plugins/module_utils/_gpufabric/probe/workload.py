"""What a change to the stack would disturb."""

from __future__ import annotations

import re

from ..common import Data
from .modules import module_name
from .tree import Tree

_DEVICE = re.compile(r"/dev/(nvidia[0-9]+|nvidia-uvm|kfd|infiniband/uverbs[0-9]+)")
_OFED_MODULE = re.compile(r"ib_|iw_|mlx|rdma|rpcrdma|svcrdma|xprtrdma|nvmet?_rdma|smc|knem|nvidia|nv_peer_mem")
_RDMA_MOUNT = re.compile(r"proto=rdma|@o2ib")


def read_processes(tree: Tree) -> list[Data]:
    """Each process that holds a GPU or an RDMA device, runs a Slurm step or manages an InfiniBand subnet."""
    found = []
    for pid in filter(str.isdecimal, tree.names("/proc")):
        name = tree.value(f"/proc/{pid}/comm") or "unknown"
        targets = (tree.link(f"/proc/{pid}/fd/{fd}") or "" for fd in tree.names(f"/proc/{pid}/fd"))
        uses = next(filter(_DEVICE.fullmatch, targets), None)
        # With cgroup v2 an idle node keeps one `slurmstepd infinity`.
        if name == "slurmstepd" and "infinity" not in (tree.text(f"/proc/{pid}/cmdline") or ""):
            uses = "a Slurm allocation"
        if uses or name == "opensm":
            found.append({"pid": int(pid), "name": name, "uses": uses})
    return found


def read_slurm_jobs(tree: Tree) -> list[str]:
    """An allocation that runs no step yet has no process here, so only the controller knows of it."""
    if not tree.link("/run/systemd/units/invocation:slurmd.service"):
        return []
    listing = tree.run("squeue", "--noheader", "--all", "--nodelist=localhost", "--format=%i")
    return re.findall(r"^\s*([0-9][0-9_+]*)\s*$", listing or "", re.MULTILINE)


def read_ofed_dependents(tree: Tree, dependencies: dict[str, list[str]]) -> Data:
    """Modules from outside both the kernel and OFED that are built against ib_core, and mounts over RDMA."""
    installed = {
        module_name(path)
        for path, needs in dependencies.items()
        if not path.startswith("kernel/") and any("/ib_core." in need for need in needs)
    }
    loaded = {
        name
        for name in tree.names("/sys/module/ib_core/holders")
        if "O" in (tree.value(f"/sys/module/{name}/taint") or "")
    }
    mounts = [line.split() for line in tree.lines("/proc/mounts") if _RDMA_MOUNT.search(line)]
    return {
        "modules": sorted(name for name in installed | loaded if not _OFED_MODULE.match(name)),
        "mounts": [words[1] for words in mounts if len(words) > 1],
    }
