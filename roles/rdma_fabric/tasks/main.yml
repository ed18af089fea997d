---
# The stages are included, not imported: a skipped task would register its empty result over the run's memory.
- name: Run the stages
  tags: [rdma_fabric]
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
      tags: [ofed, peermem, nccl, verify]

    - name: Run the stage before the driver
      ansible.builtin.include_tasks: before_driver.yml
      when: _rdma_variables.settings.rdma_stage != 'peermem'
      tags: [ofed]

    - name: Run the stage after the driver
      ansible.builtin.include_tasks: after_driver.yml
      when: _rdma_variables.settings.rdma_stage != 'ofed'
      tags: [peermem, nccl, verify]
