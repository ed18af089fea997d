---
- name: Make sure that nvidia_peermem is a real build
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: peermem_build
  tags: [peermem]

- name: Take the one reboot that serves every step so far
  ansible.builtin.meta: flush_handlers
  tags: [peermem]

- name: Load nvidia_peermem now and at each boot
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: peermem
  tags: [peermem]
