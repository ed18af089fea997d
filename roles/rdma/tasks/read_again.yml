---
- name: Read the host again, and defer it if the remaining changes would harm its jobs
  gpufabric.rdma.rdma_step:
    step: "{{ _rdma_run.step }}"
    after: work
  register: _rdma_run
