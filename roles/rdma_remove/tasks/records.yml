---
- name: Delete the records
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete }}"

- name: Delete their directory, unless it holds the record of a drain
  ansible.builtin.command:
    argv: [rmdir, --ignore-fail-on-non-empty, /var/lib/gpufabric]
    removes: /var/lib/gpufabric

- name: Confirm that nothing is left
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
