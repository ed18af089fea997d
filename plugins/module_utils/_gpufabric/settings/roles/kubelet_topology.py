"""The variables of the kubelet_topology role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer


@dataclass(frozen=True)
class KubeletTopologyVariables:
    kubelet_topology_policy: str = variable(
        "best-effort",
        choice("best-effort", "restricted", "single-numa-node", "none"),
        "The policy of the kubelet's topology manager.",
    )
    kubelet_topology_scope: str = variable(
        "pod", choice("pod", "container"), "Whether the topology manager aligns each container, or each pod as a whole."
    )
    kubelet_topology_gpus_per_pod: int | None = variable(
        None, integer(1), "The most GPUs that a pod asks for. A policy that would reject such pods is refused."
    )
    kubelet_topology_reserved_cores: int = variable(
        2, integer(1), "How many whole cores to keep for the system, taken from the NUMA nodes in turn."
    )
    kubelet_topology_full_pcpus_only: bool = variable(True, boolean, "Whether pods get only whole cores.")
    kubelet_topology_memory_manager: bool | None = variable(
        None, boolean, "Whether to align memory too. Unset, the memory manager is left as it is."
    )
    kubelet_topology_labels: bool = variable(
        True, boolean, "Whether to write Node Feature Discovery labels for the NIC, rails, link layer and GPUDirect."
    )
    kubelet_topology_config: str = variable(
        "/var/lib/kubelet/config.yaml", values.file_path, "The kubelet's configuration file."
    )
    kubelet_topology_root_dir: str = variable(
        "/var/lib/kubelet", values.file_path, "The kubelet's root directory, which holds its checkpoints."
    )
    kubelet_topology_timeout: int = variable(120, integer(15), "Seconds for the kubelet to come up.")
    kubelet_topology_max_numa_nodes: int = variable(
        16, integer(8), "A host with more NUMA nodes is refused, as pod admission can then take for ever."
    )
