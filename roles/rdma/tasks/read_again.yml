---
- name: Read the host again, and defer it if the remaining changes would harm its jobs
  gpufabric.rdma.rdma_recheck:
  register: _rdma_run
