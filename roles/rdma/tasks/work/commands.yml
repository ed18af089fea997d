---
- name: Run commands
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  environment:
    DEBIAN_FRONTEND: noninteractive
  loop: "{{ _rdma_batch.commands }}"
  loop_control:
    label: "{{ item.why }}"
    index_var: _rdma_position
  # A loop goes on after a failure, and each command counts on those before it.
  when: not ansible_check_mode and (_rdma_position == 0 or not (_rdma_command is failed or _rdma_command is skipped))
  register: _rdma_command
  failed_when: _rdma_command.rc != 0 and not item.may_fail
  changed_when: true

- name: Show the commands
  ansible.builtin.debug:
    msg: "Would run: {{ item.argv | join(' ') }}"
  loop: "{{ _rdma_batch.commands }}"
  loop_control:
    label: "{{ item.why }}"
  when: ansible_check_mode
  changed_when: true
