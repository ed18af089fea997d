---
- name: Run ofed alone
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - gpufabric.rdma.ofed
