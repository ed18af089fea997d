---
- name: Build the driver before OFED
  hosts: gpu_nodes
  gather_facts: false
  vars:
    rdma_gpudirect: dmabuf
  roles:
    - gpufabric.rdma.nvidia_driver
    - gpufabric.rdma.ofed
  post_tasks:
    - name: Make sure that nvidia_peermem is a stub
      ansible.builtin.command: modinfo -k {{ rdma_kernel }} --field depends nvidia_peermem
      register: depends
      changed_when: false
      failed_when: depends.rc != 0 or 'nvidia' in depends.stdout
