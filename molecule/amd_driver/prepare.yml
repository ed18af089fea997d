---
- name: Build AMD's driver before OFED, in the order of AMD's own guide
  hosts: gpu_nodes
  gather_facts: false
  vars:
    amd_driver_source: amd
  roles:
    - gpufabric.rdma.amd_driver
    - gpufabric.rdma.ofed
  post_tasks:
    - name: Make sure that amdgpu has no peer memory
      ansible.builtin.command: modinfo -k {{ rdma_kernel }} --field depends amdgpu
      register: depends
      changed_when: false
      failed_when: depends.rc != 0 or depends.stdout | length > 0
