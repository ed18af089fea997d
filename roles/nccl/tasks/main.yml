---
- name: Write nccl.conf from the host's own hardware
  tags: [nccl]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Choose the ports and GIDs, and compare nccl.conf with the choice
      gpufabric.rdma.rdma_step:
        step: nccl
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Write nccl.conf, and record the rails
      ansible.builtin.include_tasks: write.yml
      when: _rdma_run.pending

    - name: Give an installed gpufabric command the same settings
      ansible.builtin.include_tasks: update_command.yml
      when: _rdma_run.next_step | length > 0

    - name: Set nccl_result
      ansible.builtin.set_fact:
        nccl_result: "{{ _rdma_run.result }}"
