"""The kubelet's keys for NUMA alignment, and a change to its file that keeps every other line."""

from __future__ import annotations

import json
import re
from itertools import zip_longest

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.facts import NumaNode
from ....module_utils._gpufabric.settings.variables import Settings

_NUMA_LIMIT = 8
_UNITS = {
    "": 1,
    **{unit: 1000**n for n, unit in enumerate("kMGT", 1)},
    **{f"{unit}i": 1024**n for n, unit in enumerate("KMGT", 1)},
}
_NOTE = f"# {paths.MARKER}: NUMA alignment."


def wanted_keys(config: Data, nodes: dict[str, NumaNode], settings: Settings) -> Data:
    for key in ("systemReservedCgroup", "kubeReservedCgroup"):
        if config.get(key):
            raise InputError(f"The kubelet cannot reserve CPUs by number while {key} is set. Remove that key.")
    keys: Data = {
        "cpuManagerPolicy": "static",
        "cpuManagerPolicyOptions": {
            **(config.get("cpuManagerPolicyOptions") or {}),
            "full-pcpus-only": json.dumps(settings.kubelet_topology_full_pcpus_only),
        },
        "reservedSystemCPUs": ",".join(map(str, reserved_cpus(nodes, settings.kubelet_topology_reserved_cores))),
        "topologyManagerPolicy": settings.kubelet_topology_policy,
        "topologyManagerScope": settings.kubelet_topology_scope,
    }
    if len(nodes) > _NUMA_LIMIT:
        if len(nodes) > settings.kubelet_topology_max_numa_nodes and settings.kubelet_topology_policy != "none":
            raise InputError(
                f"The host has {len(nodes)} NUMA nodes. Some kubelets try every subset of them, and then never admit a"
                " GPU pod. Set kubelet_topology_policy=none, or if yours does not, raise"
                " kubelet_topology_max_numa_nodes."
            )
        options = config.get("topologyManagerPolicyOptions") or {}
        keys["topologyManagerPolicyOptions"] = {**options, "max-allowable-numa-nodes": str(len(nodes))}
    if settings.kubelet_topology_memory_manager:
        reserved = [{"numaNode": 0, "limits": {"memory": str(_reserved_bytes(config))}}]
        keys.update(memoryManagerPolicy="Static", reservedMemory=reserved)
    elif settings.kubelet_topology_memory_manager is False:
        keys.update(memoryManagerPolicy="None", reservedMemory=[])
    return keys


def reserved_cpus(nodes: dict[str, NumaNode], count: int) -> list[int]:
    """Return the CPUs to reserve: whole cores, the first of each NUMA node in turn."""
    cores = []
    for one_of_each_node in zip_longest(*(node["cores"] for node in nodes.values())):
        cores += [core for core in one_of_each_node if core]
    if count >= len(cores):
        raise InputError(
            f"{len(cores)} cores were found, so kubelet_topology_reserved_cores must be fewer, not {count}."
        )
    return sorted(cpu for core in cores[:count] for cpu in core)


def edited(text: str, config: Data, keys: Data) -> str:
    if re.sub(r"(?m)^(#.*|---)$", "", text).lstrip().startswith("{"):
        return json.dumps({**config, **keys}, indent=2) + "\n"
    kept, replacing = [], False
    for line in text.splitlines():
        if key := re.match(r"""["']?(\w+)["']?\s*:""", line):
            replacing = key[1] in keys
        if line not in (_NOTE, "...") and (line.startswith("#") or not replacing):
            kept.append(line)
    return "\n".join([*kept, _NOTE, *(f"{key}: {json.dumps(value)}" for key, value in keys.items())]) + "\n"


def _reserved_bytes(config: Data) -> int:
    """Return the memory to reserve.

    The memory manager insists on exactly the sum of what is set aside.
    """
    eviction = config.get("evictionHard") or {"memory.available": "100Mi"}
    parts = [(config.get(key) or {}).get("memory", 0) for key in ("kubeReserved", "systemReserved")]
    total = 0
    for amount in (*parts, eviction.get("memory.available", 0)):
        match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([A-Za-z]*)", str(amount))
        if not match or match[2] not in _UNITS:
            raise InputError(f"The memory manager needs fixed reservations. Replace {amount} by an amount such as 1Gi.")
        total += int(float(match[1]) * _UNITS[match[2]])
    if not total:
        raise InputError("The memory manager needs some memory set aside. Give the kubelet systemReserved.memory.")
    return total
