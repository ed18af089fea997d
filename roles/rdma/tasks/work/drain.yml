---
- name: Ask whether the host is out of service already
  ansible.builtin.command:
    argv: "{{ _rdma_run.scheduler.ask }}"
  delegate_to: "{{ _rdma_run.settings.rdma_drain_host or inventory_hostname }}"
  become: "{{ _rdma_run.settings.rdma_drain_host is none }}"
  when: _rdma_run.scheduler.ask is not none
  register: _rdma_node_state
  changed_when: false
  check_mode: false

- name: Stop if the scheduler has no such node
  ansible.builtin.fail:
    msg: The scheduler has no node named {{ _rdma_run.scheduler.node }}. Set rdma_drain_node to its name there.
  when: _rdma_node_state.stdout | default('') is not search(_rdma_run.scheduler.known)

# A host that someone else took out of service is theirs to put back.
- name: Drain the host
  when: _rdma_node_state.stdout | default('') is not search(_rdma_run.scheduler.out_of_service)
  block:
    - name: Make the state directory
      ansible.builtin.file:
        path: "{{ _rdma_run.scheduler.record_path | dirname }}"
        state: directory
        mode: "0755"

    - name: Record that the drain is ours, before it can be forgotten
      ansible.builtin.copy:
        content: "{{ _rdma_run.scheduler.record | string }}"
        dest: "{{ _rdma_run.scheduler.record_path }}"
        mode: "0644"

    - name: Keep new work off the host
      ansible.builtin.command:
        argv: "{{ _rdma_run.scheduler.drain }}"
        expand_argument_vars: false
      environment:
        RDMA_NODE: "{{ _rdma_run.scheduler.node }}"
      delegate_to: "{{ _rdma_run.settings.rdma_drain_host or inventory_hostname }}"
      become: "{{ _rdma_run.settings.rdma_drain_host is none }}"
      changed_when: true
