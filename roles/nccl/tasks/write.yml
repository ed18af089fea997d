---
- name: Write nccl.conf, the records of the rails, and the files for other libraries and for containers
  gpufabric.rdma.rdma_files:

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
