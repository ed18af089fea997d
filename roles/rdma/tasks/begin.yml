---
- name: Make a signing key for Secure Boot, and stop until it is enrolled
  ansible.builtin.include_tasks: ../../rdma/tasks/signing_key.yml
  when: "'make_signing_key' in _rdma_run.todo"

- name: Drain the host
  ansible.builtin.include_tasks: ../../rdma/tasks/drain.yml
  when: _rdma_run.drain

# The gate may have gone by older facts, and other hosts may have had their turn since.
- name: Check for running jobs before any disruptive change
  ansible.builtin.include_tasks: ../../rdma/tasks/look_for_jobs.yml
  when: _rdma_run.needs_idle_host

- name: Show what check mode leaves undone
  ansible.builtin.import_tasks: ../../rdma/tasks/preview.yml
