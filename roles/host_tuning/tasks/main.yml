---
- name: Tune the host
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: host_tuning
  tags: [host_tuning]
