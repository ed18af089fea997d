---
- name: Rebuild a stale initramfs before the reboot
  ansible.builtin.include_tasks: ../../rdma/tasks/initramfs.yml
  when: _rdma_run.initramfs | default(none) is not none

- name: See whether the host should and may reboot
  gpufabric.rdma.rdma_reboot_check:
    asked_by: "{{ _rdma_reboot_asked_by | default('facts') }}"
    reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
  register: _rdma_run

- name: Reboot the host in its turn
  ansible.builtin.include_tasks: ../../rdma/tasks/reboot.yml
  when: _rdma_run.pending
  loop: ["{{ _rdma_run.turn }}"]
  loop_control:
    loop_var: _rdma_turn
