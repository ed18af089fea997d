---
- name: Check again for running jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/look_for_jobs.yml

- name: Rename the rails, with rdma and ip
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.rename | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true
