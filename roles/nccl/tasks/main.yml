---
- name: Write nccl.conf and record the rails
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: nccl
  tags: [nccl]
