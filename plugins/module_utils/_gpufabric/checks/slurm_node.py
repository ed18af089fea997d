"""A host as Slurm's node line and gres.conf describe it."""

from __future__ import annotations

import re
from collections import Counter
from typing import TypedDict

from ..fabric.topology import Topology
from ..facts import Facts
from ..probe.pci import without_console
from ..state.devices import nvidia_gpus

# Slurm drains a node that has less than its line says, and the kernel's own share changes with each release.
_MEMORY_SHARE = 0.98


class SlurmGpu(TypedDict):
    file: str
    type: str
    cores: str | None  # all of its socket, in Slurm's numbering


class SlurmNode(TypedDict):
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    memory_mib: int
    gpus: list[SlurmGpu]


def slurm_node(facts: Facts, topology: Topology) -> SlurmNode | None:
    """Return None where the cores or a GPU's device file are not known, or where MIG divides a GPU."""
    nodes = [node for node in facts["numa_nodes"].values() if node["cores"]]
    cores: Counter[int | None] = Counter()
    for node in nodes:
        cores[node["socket"]] += len(node["cores"])
    # A Grace host also shows its GPUs' memory, as NUMA nodes without CPUs.
    memory = sum(node.get("memory_mib", 0) for node in nodes) or facts.get("memory_mib")
    health = facts["gpu_query"]["gpus"] if "gpu_query" in facts else {}
    addresses = without_console(facts["pci"], nvidia_gpus(facts))
    is_known = all(address in health and health[address].get("minor") is not None for address in addresses)
    if not (memory and addresses and is_known) or len(set(cores.values())) != 1 or None in cores:
        return None
    if any(health[address]["mig"] for address in addresses):
        return None
    sockets, per_socket = sorted(cores, key=lambda socket: socket or 0), max(cores.values())
    models = {gpu["pci"]: gpu["model"] for gpu in facts["gpus"]}
    gpus: list[SlurmGpu] = []
    for address in sorted(addresses, key=lambda address: health[address].get("minor") or 0):
        socket = topology.socket(address)
        first = sockets.index(socket) * per_socket if socket in sockets else None
        gpus.append(
            {
                "file": f"/dev/nvidia{health[address].get('minor')}",
                "type": re.sub(r"[^a-z0-9]+", "_", models[address].lower()),
                "cores": None if first is None else f"{first}-{first + per_socket - 1}",
            }
        )
    return {
        "sockets": len(sockets),
        "cores_per_socket": per_socket,
        "threads_per_core": max(len(core) for node in nodes for core in node["cores"]),
        "memory_mib": int(memory * _MEMORY_SHARE) // 256 * 256 or memory,
        "gpus": gpus,
    }
