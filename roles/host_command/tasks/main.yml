---
- name: Install the gpufabric command, and run it at boot
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: step
  vars:
    _rdma_step: host_command
  tags: [host_command]
