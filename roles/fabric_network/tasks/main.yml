---
- name: Give the RoCE rails their addresses and routes
  tags: [fabric_network]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the listed rails
      gpufabric.rdma.rdma_step:
        step: fabric_network
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Write the configuration of the rails, and bring up those that change
      ansible.builtin.include_tasks: configure.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set fabric_network_result
      ansible.builtin.set_fact:
        fabric_network_result: "{{ _rdma_run.result }}"
