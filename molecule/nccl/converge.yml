---
- name: Run nccl alone
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - gpufabric.rdma.nccl
