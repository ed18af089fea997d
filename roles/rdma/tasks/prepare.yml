---
- name: Show the work that check mode cannot try
  ansible.builtin.debug:
    msg: "{{ item }}"
  loop: "{{ _rdma_run.preview }}"
  loop_control:
    label: preview
  changed_when: true

- name: Make directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ _rdma_run.directories }}"
