---
- name: Hold the kernel, or upgrade it
  tags: [rdma_kernel]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted kernel
      gpufabric.rdma.rdma_step:
        step: rdma_kernel
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Set the hold, and build for a new kernel that is installed already
      ansible.builtin.include_tasks: install.yml
      when: _rdma_run.pending and not _rdma_run.memory.earlier_version
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Install the new kernel, and roll back on failure
      ansible.builtin.include_tasks: ../../rdma/tasks/upgrade.yml
      vars:
        _rdma_restore_step: rdma_kernel_restore
      when: _rdma_run.pending and _rdma_run.memory.earlier_version | length > 0
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Reboot into the new kernel
      ansible.builtin.include_tasks: ../../rdma/tasks/take_reboot.yml
      vars:
        _rdma_reboot_asked_by: role
      when: _rdma_run.reboot | length > 0

    - name: Set rdma_kernel_result
      ansible.builtin.set_fact:
        rdma_kernel_result: "{{ _rdma_run.result }}"
