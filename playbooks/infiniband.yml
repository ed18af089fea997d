---
- name: Bring up the InfiniBand fabric
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }},{{ subnet_manager_group | default('subnet_managers', true) }}"
  gather_facts: false
  become: true
  tasks:
    - name: Check the variables
      gpufabric.rdma.rdma_settings:
      any_errors_fatal: true
      tags: [always]

    - name: Describe each port by its host and device
      ansible.builtin.import_role:
        name: gpufabric.rdma.cabling

    - name: Run the subnet managers
      ansible.builtin.import_role:
        name: gpufabric.rdma.subnet_manager

- name: Give jobs their partition, and verify the hosts and their cabling
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  tasks:
    - name: Bring up IPoIB, if any rails are listed
      ansible.builtin.import_role:
        name: gpufabric.rdma.fabric_network

    - name: Write nccl.conf
      ansible.builtin.import_role:
        name: gpufabric.rdma.nccl

    - name: Verify the host
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
