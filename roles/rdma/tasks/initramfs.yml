---
- name: Find the initramfs
  gpufabric.rdma.rdma_step:
    step: refresh
    previous: "{{ _rdma | default({}) }}"
    reuse_facts: true
  register: _rdma

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ _rdma.initramfs }}"
  when: _rdma.initramfs is not none
  changed_when: true

- name: Read the host again
  gpufabric.rdma.rdma_step:
    step: refresh
    previous: "{{ _rdma }}"
  register: _rdma
