---
- name: End the play if too many hosts or a firmware burn have failed, or if this play is for the canary and there is one
  ansible.builtin.meta: end_play
  when: >-
    100 * groups[_rdma_roll.group ~ '_failed'] | default([]) | length
    > _rdma_variables.settings.rdma_max_fail_percentage * _rdma_tried | length
    or _rdma_roll.group ~ '_halted' in groups
    or (_rdma_needs_canary and _rdma_roll.group ~ '_proven' in groups)
  tags: [always]

- name: Say how far the rolling update is
  gpufabric.rdma.rdma_roll:
    task: begin_turn
  run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)
  delegate_to: localhost
  become: false
  tags: [always]

- name: Record that the rolling update has reached the host
  ansible.builtin.set_fact:
    _rdma_skipped: false
  tags: [always]
