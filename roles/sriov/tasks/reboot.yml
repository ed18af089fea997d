---
- name: Reboot for the firmware or the namespace mode
  ansible.builtin.include_tasks: ../../rdma/tasks/take_reboot.yml
  vars:
    _rdma_reboot_asked_by: role

- name: Compare the rebooted host with the wanted virtual functions
  gpufabric.rdma.rdma_step:
    step: sriov_after_reboot
    reuse_facts: true
  register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

- name: Finish the virtual functions after the reboot
  ansible.builtin.include_tasks: configure.yml
  when: _rdma_run.pending and not _rdma_run.memory.previewed
