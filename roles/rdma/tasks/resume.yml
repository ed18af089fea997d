---
- name: Resume a verified host that the collection drained
  when:
    - _rdma_run.scheduler.drained_by_us | default(false)
    - _rdma_verdict.passed | default(false)
    - _rdma_verdict.findings | selectattr('id', 'in', ['deferred', 'reboot_pending']) | list | length == 0
  vars:
    _rdma_is_ours: "{{ _rdma_node_state.stdout | default('') is search(_rdma_run.scheduler.commands.still_ours) }}"
  block:
    - name: Ask whether someone has taken the host out of service since the drain
      ansible.builtin.command:
        argv: "{{ _rdma_run.scheduler.commands.ask }}"
      delegate_to: "{{ _rdma_run.settings.rdma_drain_host or inventory_hostname }}"
      become: "{{ _rdma_run.settings.rdma_drain_host is none }}"
      when: _rdma_run.scheduler.commands.ask is not none
      register: _rdma_node_state
      changed_when: false
      check_mode: false

    - name: Resume the host
      ansible.builtin.include_tasks: ../../rdma/tasks/tell_scheduler.yml
      vars:
        _rdma_order: resume
      when: _rdma_is_ours | bool

    - name: Note for the report whether the host is still out of service
      ansible.builtin.set_fact:
        _rdma_drain: "{{ _rdma_node_state.stdout_lines[0] if _rdma_is_out | bool and not _rdma_is_ours | bool else false }}"
      vars:
        _rdma_is_out: "{{ _rdma_node_state.stdout | default('') is search(_rdma_run.scheduler.commands.out_of_service) }}"

    - name: Say that the host stays out of service
      ansible.builtin.debug:
        msg: "The collection drained this host and does not resume it, because the scheduler now says: {{ _rdma_drain }}. Resume it yourself."
      when: _rdma_drain is string

    # While the record stays, every report names the host.
    - name: Delete the record of the drain
      ansible.builtin.file:
        path: /var/lib/gpufabric/drain.json
        state: absent
      when: _rdma_drain is not string
