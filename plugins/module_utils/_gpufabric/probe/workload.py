"""What a change to the stack would disturb."""

from __future__ import annotations

import os
import re

from ..facts import OfedDependents, Process
from .modules import module_name
from .tree import ToolError, Tree

_DEVICE = re.compile(r"/dev/(nvidia[0-9]+|nvidia-uvm|kfd|infiniband/uverbs[0-9]+)")
_OFED_MODULE = re.compile(r"ib_|iw_|mlx|rdma|rpcrdma|svcrdma|xprtrdma|nvmet?_rdma|smc|knem|nvidia|nv_peer_mem")
_RDMA_MOUNT = re.compile(r"proto=rdma|@o2ib")


def read_work(tree: Tree) -> tuple[list[Process], list[str]]:
    """The processes that use the stack, and the ids of the Slurm jobs here."""
    processes = _read_processes(tree)
    # From systemd, as any user can give a process that name.
    if not tree.link("/run/systemd/units/invocation:slurmd.service"):
        return processes, []
    try:
        slurmd = (tree.run("systemctl", "show", "--property=MainPID", "--value", "slurmd") or "").strip()
    except ToolError as error:
        return [*processes, {"pid": 0, "name": "slurmd", "uses": f"unknown allocations, as {error}"}], []
    if not slurmd.isdecimal() or slurmd == "0":
        return processes, []
    jobs = _ask_slurm(tree, slurmd)
    if jobs is None:
        processes.append({"pid": int(slurmd), "name": "slurmd", "uses": "unknown allocations, as squeue fails here"})
    return processes, jobs or []


def _read_processes(tree: Tree) -> list[Process]:
    """Each process that holds a GPU or an RDMA device, runs a Slurm step or manages an InfiniBand subnet."""
    found: list[Process] = []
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


def _ask_slurm(tree: Tree, slurmd: str) -> list[str] | None:
    """An allocation that runs no step yet has no process here, so only the controller knows of it."""
    # Slurm is often installed under a prefix of its own.
    beside = os.path.join(os.path.dirname(tree.link(f"/proc/{slurmd}/exe") or "/usr/sbin/slurmd"), "../bin/squeue")
    environment = (tree.text(f"/proc/{slurmd}/environ") or "").split("\0")
    configuration = [variable for variable in environment if variable.startswith("SLURM_CONF=")]
    squeue = [beside if tree.exists(beside) else "squeue", "--all", "--nodelist=localhost", "--format=%i"]
    words = tree.try_run("env", *configuration, *squeue).split()
    return words[1:] if words[:1] == ["JOBID"] else None


def read_ofed_dependents(tree: Tree, dependencies: dict[str, list[str]]) -> OfedDependents:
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
