---
- name: Reboot, so that the rails get their earlier names back
  ansible.builtin.include_tasks: ../../rdma/tasks/take_reboot.yml
  vars:
    _rdma_reboot_asked_by: role
  when: _rdma_run.reboot | length > 0

- name: Put the rails' new names in the unit that sets QoS
  ansible.builtin.include_role:
    name: gpufabric.rdma.roce
  when: _rdma_run.settings.roce_qos

- name: Put the rails' new names in nccl.conf
  ansible.builtin.include_role:
    name: gpufabric.rdma.nccl
