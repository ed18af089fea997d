---
- name: Look for anything that would stop a later step
  gpufabric.rdma.rdma_step:
    step: preflight
  register: _rdma_run
