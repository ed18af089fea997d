---
- name: Show the pending changes that check mode cannot try
  ansible.builtin.debug:
    msg: "{{ item }}"
  loop: "{{ _rdma_run.preview }}"
  loop_control:
    label: preview
  changed_when: true
