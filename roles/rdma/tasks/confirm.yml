---
- name: Confirm that no change is still pending
  gpufabric.rdma.rdma_recheck:
    finished: true
  register: _rdma_run

- name: Drain the host for the reboot that is now required
  ansible.builtin.include_tasks: ../../rdma/tasks/drain.yml
  when: _rdma_run.drain
