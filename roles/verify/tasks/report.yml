---
- name: Write the reports
  ansible.builtin.import_tasks: write.yml

- name: Fail the hosts that have errors
  ansible.builtin.import_tasks: fail.yml
