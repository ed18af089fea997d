---
- name: Provision in stages
  hosts: gpu_nodes
  gather_facts: false
  become: true
  vars:
    rdma_output_dir: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/rdma-output"
  roles:
    - role: gpufabric.rdma.rdma_fabric
      rdma_stage: ofed
    - role: gpufabric.rdma.nvidia_driver
      tags: [driver]
    - role: gpufabric.rdma.rdma_fabric
      rdma_stage: peermem
  handlers:
    - name: reboot node  # noqa: name[casing]
      ansible.builtin.fail:
        msg: The play's own handler ran in place of the guarded one.
