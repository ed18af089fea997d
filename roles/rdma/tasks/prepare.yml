---
- name: Show the pending changes that check mode cannot try
  ansible.builtin.debug:
    msg: "{{ item }}"
  loop: "{{ _rdma_run.preview }}"
  loop_control:
    label: preview
  changed_when: true

# One command for all of them, where the file module would take a remote run for each.
- name: Make the missing directories
  ansible.builtin.command:
    argv: "{{ ['install', '--directory', '--mode=0755', '--'] + _rdma_run.directories }}"
    expand_argument_vars: false
  when: _rdma_run.directories | length > 0
  changed_when: true

- name: Back up the files that are to be replaced or deleted, as someone may have edited them
  gpufabric.rdma.rdma_backup:
    paths: "{{ _rdma_run.back_up }}"
  when: _rdma_run.back_up | length > 0
