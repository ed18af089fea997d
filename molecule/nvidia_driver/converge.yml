---
- name: Run nvidia_driver alone
  hosts: gpu_nodes
  gather_facts: false
  vars:
    rdma_gpudirect: dmabuf
    nvidia_driver_version: "580.95"
  roles:
    - gpufabric.rdma.nvidia_driver
