---
- name: Check for anything that would stop a later step
  gpufabric.rdma.rdma_survey:
    of: preflight
  register: _rdma_run

- name: Make a signing key for Secure Boot, and stop until it is enrolled
  ansible.builtin.include_tasks: signing_key.yml
  when: "'make_signing_key' in _rdma_run.todo"
