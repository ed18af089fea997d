---
- name: Check again for running jobs
  ansible.builtin.include_tasks: ../../rdma/tasks/look_for_jobs.yml
  vars:
    _rdma_work: reconfigure
  when: _rdma_work in _rdma_run.todo

# These follow from what changed, and --check lists them: the backend's reload, `ip` for what has gone, and renames.
- name: Reconfigure the rails' interfaces
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.reconfigure | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
    index_var: _fabric_network_position
  # A loop goes on after a failure, and each command counts on those before it.
  when: _fabric_network_position == 0 or not (_fabric_network_command is failed or _fabric_network_command is skipped)
  register: _fabric_network_command
  failed_when: _fabric_network_command.rc != 0 and not item.may_fail
  changed_when: true

- name: Record the rail configuration that was applied
  ansible.builtin.copy:
    src: /var/lib/gpufabric/network.json
    dest: /var/lib/gpufabric/network-applied.json
    remote_src: true
    mode: "0644"
  when: "'mark_applied' in _rdma_run.todo"

- name: Wait for the rails' interfaces to come up
  gpufabric.rdma.rdma_recheck:
    wait_for: rails
  register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)
