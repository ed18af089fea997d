---
- name: Run amd_driver alone
  hosts: gpu_nodes
  gather_facts: false
  roles:
    - gpufabric.rdma.amd_driver
