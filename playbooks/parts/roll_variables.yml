---
_rdma_reuse_facts: true
_rdma_keeps_lock: true
# A play's `hosts` and `serial` see no host's variables, except through a host of a known group.
_rdma_schedule: >-
  {{ hostvars[groups.gpufabric_roll[0]]._rdma_roll if 'gpufabric_roll' in groups
     else {'hosts': [], 'first_batch': 1, 'later_batches': [1]} }}
