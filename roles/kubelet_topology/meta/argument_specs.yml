---
argument_specs:
  main:
    short_description: Have the kubelet keep a pod's CPUs, GPUs and NICs on one NUMA node
    description: It keeps the kubelet's other settings, and puts the old ones back if it does not come up.
    options:
      kubelet_topology_policy:
        description: C(best-effort), C(restricted), C(single-numa-node) or C(none).
        type: raw
        default: best-effort
      kubelet_topology_scope:
        description: C(pod) or C(container).
        type: raw
        default: pod
      kubelet_topology_gpus_per_pod:
        description: The most GPUs that a pod asks for. A policy that would reject such pods is refused.
        type: raw
      kubelet_topology_reserved_cores:
        description: How many whole cores to keep for the system, taken from the NUMA nodes in turn.
        type: raw
        default: 2
      kubelet_topology_full_pcpus_only:
        description: Whether pods get only whole cores.
        type: raw
        default: true
      kubelet_topology_memory_manager:
        description: Whether to align memory too. Unset, the memory manager is left as it is.
        type: raw
      kubelet_topology_labels:
        description: Whether to write Node Feature Discovery labels for the NIC, rails, link layer and GPUDirect.
        type: raw
        default: true
      kubelet_topology_config:
        description: The kubelet's configuration file.
        type: raw
        default: /var/lib/kubelet/config.yaml
      kubelet_topology_root_dir:
        description: The kubelet's root directory, which holds its checkpoints.
        type: raw
        default: /var/lib/kubelet
      kubelet_topology_timeout:
        description: Seconds for the kubelet to come up.
        type: raw
        default: 120
