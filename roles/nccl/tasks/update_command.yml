---
# With older settings, its boot unit would undo what this role wrote.
- name: Compare the gpufabric command with this run
  gpufabric.rdma.rdma_step:
    step: command_update
    reuse_facts: true
  register: _rdma_run  # noqa: var-naming[no-role-prefix] (every role shares it)

- name: Update the gpufabric command and its settings
  ansible.builtin.include_tasks: ../../host_command/tasks/install.yml
  when: _rdma_run.pending
