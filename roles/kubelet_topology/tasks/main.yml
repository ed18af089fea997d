---
- name: Have the kubelet keep a pod's CPUs, GPUs and NICs on one NUMA node
  tags: [kubelet_topology]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare the kubelet with the wanted NUMA alignment
      gpufabric.rdma.rdma_step:
        step: kubelet_topology
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Label the node, and change the kubelet's configuration
      ansible.builtin.include_tasks: align.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set kubelet_topology_result
      ansible.builtin.set_fact:
        kubelet_topology_result: "{{ _rdma_run.result }}"
