---
- name: Give each rail its virtual functions
  tags: [sriov]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the rails with the wanted virtual functions
      gpufabric.rdma.rdma_step:
        step: sriov
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Set up the virtual functions, with a reboot if the firmware or the namespace mode needs one
      ansible.builtin.include_tasks: change.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set sriov_result
      ansible.builtin.set_fact:
        sriov_result: "{{ _rdma_run.result }}"
