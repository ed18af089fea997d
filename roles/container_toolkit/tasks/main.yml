---
- name: Install NVIDIA's container toolkit, and configure the runtimes
  tags: [container_toolkit]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted toolkit and runtime settings
      gpufabric.rdma.rdma_step:
        step: container_toolkit
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Install the toolkit, and change the settings of Docker and containerd
      ansible.builtin.include_tasks: configure.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set container_toolkit_result
      ansible.builtin.set_fact:
        container_toolkit_result: "{{ _rdma_run.result }}"
