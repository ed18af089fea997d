---
- name: Forget any earlier run in this playbook
  ansible.builtin.set_fact:
    _rdma_run: {}
    _rdma_failure: null
    _rdma_verdict: {}
    _rdma_skipped: true
  run_once: true  # every host gets the facts
  tags: [always]
