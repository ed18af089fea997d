---
# Runs the calling role's install.yml, and on failure installs the recorded version or undoes a first install.
- name: Change the version, and roll back on failure
  block:
    - name: Install the new version
      ansible.builtin.include_tasks: "{{ role_path }}/tasks/install.yml"
  rescue:
    - name: Record why the install failed
      ansible.builtin.set_fact:
        _rdma_upgrade_failure: "{{ ansible_failed_result }}"
      no_log: true

    - name: Roll back the failed install
      block:
        - name: Compare the host with the earlier version
          gpufabric.rdma.rdma_step:
            step: "{{ _rdma_restore_step }}"
          register: _rdma_run

        - name: Install the earlier version
          ansible.builtin.include_tasks: "{{ role_path }}/tasks/install.yml"
          when: _rdma_run.pending and not _rdma_run.uninstalls

        - name: Undo the first install
          ansible.builtin.include_tasks: ../../rdma_remove/tasks/stack.yml
          when: _rdma_run.pending and _rdma_run.uninstalls

        - name: Rebuild an initramfs that holds the modules of the failed version
          ansible.builtin.include_tasks: ../../rdma/tasks/initramfs.yml
          when: _rdma_run.initramfs is not none
      always:
        - name: Stop with the cause, and say which version the host has
          gpufabric.rdma.rdma_fail:
            rolled_back_by: "{{ _rdma_restore_step }}"
            failure: "{{ _rdma_upgrade_failure }}"
