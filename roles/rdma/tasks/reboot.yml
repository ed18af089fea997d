---
- name: Check for jobs and failed builds before the reboot
  gpufabric.rdma.rdma_reboot_check:
    asked_by: "{{ _rdma_reboot_asked_by | default('facts') }}"
    announce: true
  register: _rdma_run

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ _rdma_run.settings.rdma_reboot_timeout }}"
    msg: Reboot by gpufabric.rdma
  when: _rdma_run.reboot | length > 0

- name: Read the host again, as device names can change
  gpufabric.rdma.rdma_refresh:
    rebooted: "{{ _rdma_run.reboot | length > 0 }}"
  register: _rdma_run
