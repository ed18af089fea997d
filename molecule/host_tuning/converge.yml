---
- name: Run host_tuning alone
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - gpufabric.rdma.host_tuning
