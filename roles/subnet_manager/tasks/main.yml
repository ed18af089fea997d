---
- name: Run OpenSM on the managers, and confirm it on every host
  tags: [subnet_manager]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Read the GUIDs of each host's ports
      gpufabric.rdma.rdma_infiniband:
        task: survey
      register: _rdma_infiniband  # noqa: var-naming[no-role-prefix] (the other hosts read it)

    # After one manager has failed, the others stay as they are.
    - name: Change the subnet managers
      any_errors_fatal: true
      block:
        - name: Compare the host with the wanted subnet manager
          gpufabric.rdma.rdma_step:
            step: subnet_manager
          register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

        - name: Set up or remove OpenSM, one host at a time
          ansible.builtin.include_tasks: manage.yml
          when: _rdma_run.pending
          loop: ["{{ _rdma_run.turn }}"]
          loop_control:
            loop_var: _rdma_turn

    - name: Wait for each rail to be active, and read its partitions back
      gpufabric.rdma.rdma_infiniband:
        task: read_back

    - name: Set subnet_manager_result
      ansible.builtin.set_fact:
        subnet_manager_result: "{{ _rdma_run.result }}"
