---
- name: Have the kubelet keep a pod's CPUs, GPUs and NICs on one NUMA node
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: kubelet_topology
  tags: [kubelet_topology]
