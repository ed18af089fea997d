---
- name: Load nvidia_peermem, or check what DMA-BUF needs
  tags: [peermem]
  no_log: "{{ _rdma_run.has_secrets | default(false) }}"
  block:
    - name: Load the shared variables and handlers
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma
        tasks_from: shared

    - name: Compare nvidia_peermem's build with the installed OFED
      gpufabric.rdma.rdma_step:
        step: peermem_build
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Build nvidia_peermem against OFED
      ansible.builtin.include_tasks: build.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Reboot once for all the changes so far, if that is required
      ansible.builtin.include_tasks: ../../rdma/tasks/take_reboot.yml
      when: _rdma_run.reboot | length > 0

    - name: Rebuild an initramfs that is still stale
      ansible.builtin.include_tasks: ../../rdma/tasks/initramfs.yml
      when: _rdma_run.initramfs is not none

    - name: Compare the loaded modules with the wanted GPUDirect
      gpufabric.rdma.rdma_step:
        step: peermem
        reuse_facts: "{{ _rdma_reuse_facts | default(false) }}"
      register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

    - name: Load nvidia_peermem, now and at each boot
      ansible.builtin.include_tasks: load.yml
      when: _rdma_run.pending
      loop: ["{{ _rdma_run.turn }}"]
      loop_control:
        loop_var: _rdma_turn

    - name: Set peermem_result
      ansible.builtin.set_fact:
        peermem_result: "{{ _rdma_run.result }}"
