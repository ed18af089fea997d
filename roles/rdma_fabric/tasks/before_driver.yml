---
- name: Install the RDMA stack
  ansible.builtin.import_role:
    name: gpufabric.rdma.ofed

- name: Reboot into OFED before a driver role runs
  ansible.builtin.include_tasks:
    file: ../../rdma/tasks/take_reboot.yml
    apply:
      tags: [ofed]
  when:
    - _rdma_variables.settings.rdma_stage == 'ofed'
    - _rdma_run.reboot | length > 0
  tags: [ofed]
