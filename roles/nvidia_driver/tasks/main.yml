---
- name: Install the driver and its companions
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: nvidia_driver
  tags: [nvidia_driver]
