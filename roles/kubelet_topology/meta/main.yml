---
galaxy_info:
  author: The gpufabric.rdma maintainers
  description: Have the kubelet keep a pod's CPUs, GPUs and NICs on one NUMA node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
