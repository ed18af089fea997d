---
- name: Show the work that check mode cannot try
  ansible.builtin.debug:
    msg: "{{ item }}"
  loop: "{{ _rdma_run.preview }}"
  loop_control:
    label: preview
  changed_when: true

# One command for all of them, where the file module would take a remote run for each.
- name: Make the missing directories
  ansible.builtin.command:
    argv: "{{ ['install', '--directory', '--mode=0755', '--'] + _rdma_directories }}"
    expand_argument_vars: false
  vars:
    _rdma_directories: "{{ _rdma_run.directories + (['/var/backups/gpufabric'] if _rdma_run.back_up else []) }}"
  when: _rdma_directories | length > 0
  changed_when: true

- name: Back up the files that are to be replaced or deleted, as someone may have edited them
  ansible.builtin.command:
    argv: "{{ ['cp', '--parents', '--preserve', '--backup=numbered', '--target-directory=/var/backups/gpufabric', '--'] + _rdma_run.back_up }}"
    expand_argument_vars: false
    chdir: /  # coreutils 9.1 looks for the parents' modes in the working directory
  when: _rdma_run.back_up | length > 0
  changed_when: true
