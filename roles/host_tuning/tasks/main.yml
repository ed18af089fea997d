---
- name: Tune locked memory, ACS and the IOMMU
  tags: [host_tuning]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted tuning
      gpufabric.rdma.rdma_step:
        step: host_tuning
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Set locked memory, IOMMU passthrough and ACS
      ansible.builtin.include_tasks: tune.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set host_tuning_result
      ansible.builtin.set_fact:
        host_tuning_result: "{{ _rdma_run.result }}"
