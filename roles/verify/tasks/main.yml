---
- name: Check the host
  ansible.builtin.import_tasks: check.yml
  tags: [verify]

- name: Report
  ansible.builtin.import_tasks: report.yml
  tags: [verify]
