---
- name: Read the host again, and defer it if it has jobs that the rest would harm
  gpufabric.rdma.rdma_step:
    step: "{{ _rdma_run.step }}"
    after: work
  register: _rdma_run
