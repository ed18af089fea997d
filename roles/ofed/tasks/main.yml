---
- name: Install the RDMA stack
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: ofed
  tags: [ofed]
