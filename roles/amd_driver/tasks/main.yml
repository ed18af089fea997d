---
- name: Install and lock AMD's GPU driver
  tags: [amd_driver]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted AMD driver
      gpufabric.rdma.rdma_step:
        step: amd_driver
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Bring the files and the build of AMD's driver up to date
      ansible.builtin.include_tasks: install.yml
      when: _rdma_run.pending and not _rdma_run.memory.earlier_version
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Install AMD's driver or change its version, and roll back on failure
      ansible.builtin.include_tasks: ../../rdma/tasks/upgrade.yml
      vars:
        _rdma_restore_step: amd_driver_restore
      when: _rdma_run.pending and _rdma_run.memory.earlier_version | length > 0
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set amd_driver_result
      ansible.builtin.set_fact:
        amd_driver_result: "{{ _rdma_run.result }}"
