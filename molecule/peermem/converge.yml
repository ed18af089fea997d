---
- name: Run peermem alone
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - gpufabric.rdma.peermem
