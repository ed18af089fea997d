---
- name: Set QoS and firmware on the RoCE rails
  tags: [roce]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the NICs with the wanted QoS and firmware settings
      gpufabric.rdma.rdma_step:
        step: roce
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Set the NICs' firmware and QoS
      ansible.builtin.include_tasks: configure.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set roce_result
      ansible.builtin.set_fact:
        roce_result: "{{ _rdma_run.result }}"

    - name: Have NCCL_IB_TC in nccl.conf follow a change of class
      ansible.builtin.include_role:
        name: gpufabric.rdma.nccl
      when: _rdma_run.next_step | length > 0
