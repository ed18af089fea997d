---
- name: Find the initramfs
  gpufabric.rdma.rdma_step:
    step: refresh
    previous: "{{ _rdma_run | default({}) }}"
    reuse_facts: true
  register: _rdma_run

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ _rdma_run.initramfs }}"
  when: _rdma_run.initramfs is not none
  changed_when: true

- name: Read the host again
  gpufabric.rdma.rdma_step:
    step: refresh
    previous: "{{ _rdma_run }}"
  register: _rdma_run
