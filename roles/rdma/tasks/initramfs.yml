---
- name: Find the initramfs
  gpufabric.rdma.rdma_refresh:
    reuse_facts: true
  register: _rdma_run

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ [_rdma_run.initramfs] | select | list }}"
  loop_control:
    label: "{{ item | join(' ') }}"
  changed_when: true

- name: Read the host again if the initramfs was rebuilt
  gpufabric.rdma.rdma_refresh:
    reuse_facts: "{{ _rdma_run.initramfs is none }}"
  register: _rdma_run
