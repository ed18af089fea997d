---
- name: Look for jobs and failed builds one last time
  gpufabric.rdma.rdma_step:
    step: reboot
    previous: "{{ _rdma | default({}) }}"
  register: _rdma

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ _rdma.settings.rdma_reboot_timeout }}"
    msg: Reboot by gpufabric.rdma
  when: _rdma.reboot | length > 0

- name: Read the host again, as device names can change
  gpufabric.rdma.rdma_step:
    step: refresh
    previous: "{{ _rdma }}"
    after: "{{ 'reboot' if _rdma.reboot | length > 0 else omit }}"
  register: _rdma
