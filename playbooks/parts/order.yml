---
- name: Order the hosts that have pending changes
  gpufabric.rdma.rdma_roll:
    task: order
  run_once: true
  delegate_to: localhost
  register: _rdma_roll
  tags: [always]

# A play's `hosts` and `serial` see no host's variables, except through a host of a known group.
- name: Make the order known to the later plays
  ansible.builtin.group_by:
    key: "{{ _rdma_roll.group }}"
  run_once: true
  changed_when: false
  tags: [always]
