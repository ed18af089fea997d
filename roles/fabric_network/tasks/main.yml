---
- name: Give the RoCE rails their addresses and routes
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: fabric_network
  tags: [fabric_network]
