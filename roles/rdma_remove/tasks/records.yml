---
- name: Delete the record files
  gpufabric.rdma.rdma_files:

- name: Delete the state directory, unless it holds the record of a drain
  ansible.builtin.command:
    argv: [rmdir, --ignore-fail-on-non-empty, /var/lib/gpufabric]
    removes: /var/lib/gpufabric

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
