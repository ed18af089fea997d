---
- name: Check the host
  ansible.builtin.import_tasks: check.yml
  tags: [verify]

- name: Set the result, and report
  ansible.builtin.import_tasks: conclude.yml
