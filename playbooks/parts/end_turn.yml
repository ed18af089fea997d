---
- name: Release the host's lock, and see whether the host changed or failed
  gpufabric.rdma.rdma_roll:
    task: end_turn
  register: _rdma_turn_ended
  failed_when: false  # a lock that cannot be released expires
  tags: [always]

- name: Count the host as failed, or as proof that the change works
  ansible.builtin.group_by:
    key: "{{ _rdma_roll.group }}_{{ _rdma_turn_ended.outcome | default('failed') }}"
    parents: ["{{ _rdma_roll.group }}_tried"]
  changed_when: false
  tags: [always]
