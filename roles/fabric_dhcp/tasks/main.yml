---
- name: Serve DHCP on the fabric's VLANs
  tags: [fabric_dhcp]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the host with the wanted DHCP service
      gpufabric.rdma.rdma_step:
        step: fabric_dhcp
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Make the bond and its VLANs, and run dnsmasq on them
      ansible.builtin.include_tasks: serve.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set fabric_dhcp_result
      ansible.builtin.set_fact:
        fabric_dhcp_result: "{{ _rdma_run.result }}"
