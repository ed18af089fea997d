---
# On a busy host no work is left in _rdma_run after this, and so every later task of the role is skipped.
- name: Defer the host if it has jobs
  gpufabric.rdma.rdma_recheck:
    before: "{{ _rdma_work | default(omit) }}"
  register: _rdma_run
