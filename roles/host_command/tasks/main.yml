---
- name: Install the gpufabric command, and run it at boot
  tags: [host_command]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted gpufabric command
      gpufabric.rdma.rdma_step:
        step: "{{ _host_command_step | default('host_command') }}"
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Install or remove the command, its settings and its boot unit
      ansible.builtin.include_tasks: install.yml
      when: _rdma_run.pending

    - name: Set host_command_result
      ansible.builtin.set_fact:
        host_command_result: "{{ _rdma_run.result }}"
