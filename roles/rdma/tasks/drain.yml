---
- name: Ask whether the host is out of service already
  ansible.builtin.command:
    argv: "{{ _rdma_run.scheduler.commands.ask }}"
  delegate_to: "{{ _rdma_run.settings.rdma_drain_host or inventory_hostname }}"
  become: "{{ _rdma_run.settings.rdma_drain_host is none }}"
  when: _rdma_run.scheduler.commands.ask is not none
  register: _rdma_node_state
  changed_when: false
  check_mode: false

- name: Stop if the scheduler has no such node
  ansible.builtin.fail:
    msg: The scheduler has no node named {{ _rdma_run.scheduler.node }}. Set rdma_drain_node to its name there.
  when: _rdma_node_state.stdout | default('') is not search(_rdma_run.scheduler.commands.known)

# A host that someone else took out of service is theirs to put back.
- name: Drain the host
  when: _rdma_node_state.stdout | default('') is not search(_rdma_run.scheduler.commands.out_of_service)
  block:
    - name: Record that the collection drains the host, before the drain starts
      gpufabric.rdma.rdma_files:
        records:
          /var/lib/gpufabric/drain.json: "{{ _rdma_run.scheduler.record | string }}"

    - name: Have the report name the host until it is resumed
      ansible.builtin.set_fact:
        _rdma_drain: ""

    - name: Keep new jobs off the host
      ansible.builtin.include_tasks: ../../rdma/tasks/tell_scheduler.yml
      vars:
        _rdma_order: drain

- name: Wait for the host's jobs to end, and defer the host if they do not
  gpufabric.rdma.rdma_recheck:
    wait_for: jobs
  register: _rdma_run
