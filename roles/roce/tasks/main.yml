---
- name: Set QoS and firmware on NVIDIA RoCE rails
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: roce
  tags: [roce]

- name: Keep NCCL_IB_TC in step
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: traffic_class
    _rdma_reuse_facts: true
  tags: [roce]
