---
- name: Build an image that decides its nccl.conf when it boots
  hosts: all
  gather_facts: false
  # A chroot or a container is entered as root, and may have no sudo.
  become: "{{ ansible_connection | default('ssh') is not search('chroot|podman|buildah|docker') }}"
  vars:
    rdma_image: true
    _rdma_reuse_facts: true
    _rdma_takes_all_hosts: true
  tasks:
    - name: Run the preflight checks
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: preflight
      tags: [always]

    - name: Build the image
      block:
        - name: Install the RDMA stack
          ansible.builtin.import_role:
            name: gpufabric.rdma.ofed

        - name: Install the driver and every companion
          ansible.builtin.import_role:
            name: gpufabric.rdma.nvidia_driver

        - name: Install AMD's driver in an image for its GPUs
          ansible.builtin.include_role:
            name: gpufabric.rdma.amd_driver
          when: _rdma_run.concerns_amd
          tags: [amd_driver]

        - name: Tune the image
          ansible.builtin.import_role:
            name: gpufabric.rdma.host_tuning

        - name: Hold the kernel
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma_kernel

        - name: Load nvidia_peermem at boot
          ansible.builtin.import_role:
            name: gpufabric.rdma.peermem

        - name: Install the container toolkit and configure the runtimes, on request
          ansible.builtin.import_role:
            name: gpufabric.rdma.container_toolkit

        - name: Write a named NIC model's profile
          ansible.builtin.import_role:
            name: gpufabric.rdma.nccl

        - name: Install the service that writes nccl.conf at boot
          ansible.builtin.import_role:
            name: gpufabric.rdma.host_command
      always:
        - name: Remove credentials and signing keys from the image
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma
            tasks_from: seal
          tags: [always]

    - name: Verify the image's files
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
