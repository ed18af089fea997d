---
- name: Give the rails their names, addresses and routes
  tags: [fabric_network]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the rails with the wanted names and addresses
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

    - name: Finish a change of names, with a reboot if one is required and then a new nccl.conf
      ansible.builtin.include_tasks: follow_names.yml
      when: _rdma_run.reboot | length > 0 or _rdma_run.next_step | length > 0
