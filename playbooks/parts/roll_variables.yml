---
_rdma_reuse_facts: true
_rdma_keeps_lock: true
# See order.yml. A group lasts as long as ansible-playbook, so each rolling update has groups of its own.
_rdma_roll_group: "{{ (['none'] + groups | select('match', 'gpufabric_roll_[0-9]+$') | list) | last }}"
_rdma_schedule: >-
  {{ hostvars[groups[_rdma_roll_group][0]]._rdma_roll if _rdma_roll_group != 'none'
     else {'hosts': [], 'first_batch': 1, 'later_batches': [1]} }}
_rdma_tried: "{{ groups[_rdma_roll_group ~ '_tried'] | default([]) }}"
