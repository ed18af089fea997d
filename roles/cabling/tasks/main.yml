---
- name: Let the host and its switches name each other
  tags: [cabling]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted node descriptions and tools
      gpufabric.rdma.rdma_step:
        step: "{{ _cabling_step | default('cabling') }}"
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Install the tools, and describe the devices
      ansible.builtin.include_tasks: install.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set cabling_result
      ansible.builtin.set_fact:
        cabling_result: "{{ _rdma_run.result }}"
