"""The jobs that a change to the stack would disturb."""

from __future__ import annotations

import os

from ..facts import Process
from . import tools
from .open_devices import OpenDevices
from .tools import ToolError
from .tree import Tree


def read_work(tree: Tree) -> tuple[list[Process], list[str]]:
    """Return the processes that use the stack, and the ids of the Slurm jobs here."""
    processes = _read_processes(tree)
    # From systemd, as any user can give a process that name.
    if not tree.link("/run/systemd/units/invocation:slurmd.service"):
        return processes, []
    try:
        slurmd = (tools.run(tree, "systemctl", "show", "--property=MainPID", "--value", "slurmd") or "").strip()
    except ToolError as error:
        return [*processes, {"pid": 0, "name": "slurmd", "uses": f"unknown allocations, as {error}"}], []
    if not slurmd.isdecimal() or slurmd == "0":
        return processes, []
    jobs = _ask_slurm(tree, slurmd)
    if jobs is None:
        processes.append({"pid": int(slurmd), "name": "slurmd", "uses": "unknown allocations, as squeue fails here"})
    return processes, jobs or []


def _read_processes(tree: Tree) -> list[Process]:
    """Return each process that holds a GPU or an RDMA device, runs a Slurm step or manages an InfiniBand subnet."""
    found: list[Process] = []
    devices = OpenDevices(tree)
    for pid in filter(str.isdecimal, tree.names("/proc")):
        name = tree.value(f"/proc/{pid}/comm") or "unknown"
        uses = devices.held_by(pid)
        # With cgroup v2 an idle node keeps one `slurmstepd infinity`.
        if name == "slurmstepd" and "infinity" not in (tree.text(f"/proc/{pid}/cmdline") or ""):
            uses = "a Slurm allocation"
        if uses or name == "opensm":
            found.append({"pid": int(pid), "name": name, "uses": uses})
    return found


def _ask_slurm(tree: Tree, slurmd: str) -> list[str] | None:
    """Return the ids of this node's Slurm jobs, or None if Slurm does not answer.

    An allocation that runs no step yet has no process here, so only the controller knows of it.
    """
    # Slurm is often installed under a prefix of its own.
    beside = os.path.join(os.path.dirname(tree.link(f"/proc/{slurmd}/exe") or "/usr/sbin/slurmd"), "../bin/squeue")
    environment = (tree.text(f"/proc/{slurmd}/environ") or "").split("\0")
    configuration = [variable for variable in environment if variable.startswith("SLURM_CONF=")]
    squeue = [beside if tree.exists(beside) else "squeue", "--all", "--nodelist=localhost", "--format=%i"]
    words = tools.try_run(tree, "env", *configuration, *squeue).split()
    return words[1:] if words[:1] == ["JOBID"] else None
