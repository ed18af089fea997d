---
- name: Find the initramfs
  gpufabric.rdma.rdma_step:
    step: refresh
    reuse_facts: true
  register: _rdma_run

- name: Rebuild the initramfs
  ansible.builtin.command:
    argv: "{{ item }}"
  loop: "{{ [_rdma_run.initramfs] | select | list }}"
  loop_control:
    label: "{{ item | join(' ') }}"
  changed_when: true

- name: Read the host again
  gpufabric.rdma.rdma_step:
    step: refresh
  register: _rdma_run
