---
- name: Stop the roll if too many hosts have failed
  ansible.builtin.set_fact:
    _rdma_run: {}
    _rdma_failure: null
    _rdma_verdict: {}
    _rdma_skipped: "{{ 100 * failed | int > _rdma_variables.settings.rdma_max_fail_percentage * tried | int }}"
  vars:
    failed: "{{ groups.gpufabric_failed | default([]) | length }}"
    tried: "{{ ansible_play_hosts_all.index(ansible_play_batch[0]) }}"
  tags: [always]
