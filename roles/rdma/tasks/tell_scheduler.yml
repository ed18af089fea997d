---
# Runs the command that _rdma_order names. It can hold a token, so only what it printed is ever shown.
- name: Drain or resume the host in the scheduler
  block:
    - name: Run the command that drains or resumes the host
      ansible.builtin.command:
        argv: "{{ _rdma_run.scheduler.commands[_rdma_order] }}"
        expand_argument_vars: false
      delegate_to: "{{ _rdma_run.settings.rdma_drain_host or inventory_hostname }}"
      become: "{{ _rdma_run.settings.rdma_drain_host is none }}"
      changed_when: true
      no_log: true
  rescue:
    - name: Stop with what the command to drain or resume printed
      gpufabric.rdma.rdma_fail:
        reuse_facts: true
        failure:
          msg: The command to {{ _rdma_order }} the host failed with status {{ ansible_failed_result.rc | default('unknown') }}.
          stderr: "{{ ansible_failed_result.stderr | default('') or ansible_failed_result.stdout | default('') }}"
