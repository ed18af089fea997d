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
  when: not ansible_check_mode
  changed_when: true

- name: Show the commands
  ansible.builtin.debug:
    msg: "Would run: {{ item.argv | join(' ') }}"
  loop: "{{ _rdma_batch.commands }}"
  loop_control:
    label: "{{ item.why }}"
  when: ansible_check_mode
  changed_when: true
