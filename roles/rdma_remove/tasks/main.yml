---
- name: Remove what the collection installed and wrote
  tags: [rdma_remove]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Stop if the removal is not confirmed, or would not succeed
      gpufabric.rdma.rdma_step:
        step: remove_preflight
        reuse_facts: false
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Find the keys that the collection added to Docker's and containerd's files
      gpufabric.rdma.rdma_step:
        step: remove_runtimes
        reuse_facts: true
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Take the collection's keys out of the runtimes' files, and restart the runtimes
      ansible.builtin.include_tasks: ../../container_toolkit/tasks/configure.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Find the rails that the collection configured
      gpufabric.rdma.rdma_step:
        step: remove_rails
        reuse_facts: true
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Take the rails down, and delete their configuration
      ansible.builtin.include_tasks: ../../fabric_network/tasks/configure.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Find the IOMMU passthrough and IBGDA options that the collection set
      gpufabric.rdma.rdma_step:
        step: remove_passthrough
        reuse_facts: true
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Remove IOMMU passthrough and the IBGDA options
      ansible.builtin.include_tasks: ../../host_tuning/tasks/tune.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Find the collection's services, files and packages
      gpufabric.rdma.rdma_step:
        step: remove_stack
        reuse_facts: true
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Remove the collection's services, files and packages
      ansible.builtin.include_tasks: stack.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Reboot, so that the removed modules no longer run
      ansible.builtin.include_tasks: ../../rdma/tasks/take_reboot.yml
      vars:
        _rdma_reboot_asked_by: role
      when: _rdma_run.reboot | length > 0

    - name: Find the collection's records
      gpufabric.rdma.rdma_step:
        step: remove_records
        reuse_facts: true
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Delete the collection's records
      ansible.builtin.include_tasks: records.yml
      when: _rdma_run.pending

    - name: Set rdma_remove_result
      ansible.builtin.set_fact:
        rdma_remove_result: "{{ _rdma_run.result }}"
