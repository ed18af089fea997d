---
- name: Burn the firmware images that the operator names
  tags: [nic_firmware]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the cards with the firmware images
      gpufabric.rdma.rdma_step:
        step: nic_firmware
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Burn the firmware, and request a reboot
      ansible.builtin.include_tasks: burn.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set nic_firmware_result
      ansible.builtin.set_fact:
        nic_firmware_result: "{{ _rdma_run.result }}"
