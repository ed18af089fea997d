---
- name: Install DOCA-OFED or the distribution's RDMA stack
  tags: [ofed]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted RDMA stack
      gpufabric.rdma.rdma_step:
        step: ofed
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Bring the RDMA stack up to date, and ask for the reboot that it needs
      ansible.builtin.include_tasks: install.yml
      when: _rdma_run.pending and not _rdma_run.memory.earlier_version
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Install DOCA-OFED or change its release, and roll back on failure
      ansible.builtin.include_tasks: ../../rdma/tasks/upgrade.yml
      vars:
        _rdma_restore_step: ofed_restore
      when: _rdma_run.pending and _rdma_run.memory.earlier_version | length > 0
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set ofed_result
      ansible.builtin.set_fact:
        ofed_result: "{{ _rdma_run.result }}"
