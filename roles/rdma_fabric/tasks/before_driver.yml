---
- name: Install the RDMA stack
  ansible.builtin.import_role:
    name: gpufabric.rdma.ofed

- name: Reboot into OFED before a driver role runs
  ansible.builtin.meta: flush_handlers
  when: _rdma_variables.settings.rdma_stage == 'ofed'
  tags: [ofed]
