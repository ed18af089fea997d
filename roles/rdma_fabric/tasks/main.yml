---
- name: Run the stages
  tags: [rdma_fabric]
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
      tags: [ofed, peermem, nccl, verify]

    - name: Install the RDMA stack
      ansible.builtin.import_role:
        name: gpufabric.rdma.ofed
      when: _rdma_variables.settings.rdma_stage != 'peermem'

    - name: Reboot into OFED before a driver role runs
      ansible.builtin.meta: flush_handlers
      when: _rdma_variables.settings.rdma_stage == 'ofed'
      tags: [ofed]

    - name: Finish GPUDirect
      when: _rdma_variables.settings.rdma_stage != 'ofed'
      block:
        - name: Load nvidia_peermem
          ansible.builtin.import_role:
            name: gpufabric.rdma.peermem

        - name: Write nccl.conf
          ansible.builtin.import_role:
            name: gpufabric.rdma.nccl
          vars:
            _rdma_reuse_facts: true

        - name: Verify
          ansible.builtin.import_role:
            name: gpufabric.rdma.verify
          vars:
            _rdma_reuse_facts: true

        - name: Resume a host that we drained
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma
            tasks_from: resume
          tags: [verify]
