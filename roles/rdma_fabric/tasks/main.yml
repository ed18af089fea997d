---
# The stages are included, not imported: a skipped task would register its empty result over the run's memory.
- name: Run the stages before and after the GPU driver
  tags: [rdma_fabric]
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
      tags: [ofed, host_tuning, peermem, nccl, verify]

    - name: Run the stage before the driver
      ansible.builtin.include_tasks: before_driver.yml
      when: _rdma_variables.settings.rdma_stage != 'peermem'
      tags: [ofed]

    - name: Run the stage after the driver
      ansible.builtin.include_tasks: after_driver.yml
      when: _rdma_variables.settings.rdma_stage != 'ofed'
      tags: [host_tuning, peermem, nccl, verify]

    - name: Set rdma_fabric_result
      ansible.builtin.set_fact:
        rdma_fabric_result: "{{ _rdma_run.result | combine({'changed': _rdma_fabric_results | selectattr('changed') | list | length > 0}) }}"
      vars:
        _rdma_fabric_first: "{{ [ofed_result | default(none)] if _rdma_variables.settings.rdma_stage != 'peermem' else [] }}"
        _rdma_fabric_second: >-
          {{ [host_tuning_result | default(none), peermem_result | default(none), nccl_result | default(none)]
             if _rdma_variables.settings.rdma_stage != 'ofed' else [] }}
        _rdma_fabric_results: "{{ (_rdma_fabric_first + _rdma_fabric_second) | select | list }}"
      when: _rdma_run.result is defined
