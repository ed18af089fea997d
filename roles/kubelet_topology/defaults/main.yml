---
# Each is described in meta/argument_specs.yml.
kubelet_topology_policy: best-effort
kubelet_topology_scope: pod
kubelet_topology_gpus_per_pod: null
kubelet_topology_reserved_cores: 2
kubelet_topology_full_pcpus_only: true
kubelet_topology_memory_manager: null
kubelet_topology_labels: true
kubelet_topology_config: "/var/lib/kubelet/config.yaml"
kubelet_topology_root_dir: "/var/lib/kubelet"
kubelet_topology_timeout: 120
