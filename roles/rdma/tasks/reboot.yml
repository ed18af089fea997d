---
- name: Check for jobs and failed builds before the reboot
  gpufabric.rdma.rdma_step:
    step: "{{ _rdma_run.step }}"
    before: reboot
  register: _rdma_run

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ _rdma_run.settings.rdma_reboot_timeout }}"
    msg: Reboot by gpufabric.rdma
  when: _rdma_run.reboot | length > 0

- name: Read the host again, as device names can change
  gpufabric.rdma.rdma_step:
    step: refresh
    after: "{{ 'reboot' if _rdma_run.reboot | length > 0 else omit }}"
  register: _rdma_run
