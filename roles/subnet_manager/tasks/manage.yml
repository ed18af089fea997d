---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Install infiniband-diags
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: diagnostics
  when: _rdma_work in _rdma_run.todo

- name: Check whether another subnet manager already runs
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Stop the managed OpenSM instances that are no longer wanted
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    enabled: false
    state: stopped
  loop: "{{ _rdma_run.todo.stop_manager | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Write OpenSM's configuration and units, and keep the package's own unit from starting
  gpufabric.rdma.rdma_files:

- name: Stop the OpenSM package's own unit, to take over from it
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    state: stopped
  loop: "{{ _rdma_run.todo.stop_packaged | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Install OpenSM
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: opensm
  when: _rdma_work in _rdma_run.todo

- name: Restart OpenSM, and start it at each boot
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    enabled: true
    state: restarted
    daemon_reload: true
  loop: "{{ _rdma_run.todo.restart_manager | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Have a running OpenSM read the partitions
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    state: reloaded
  loop: "{{ _rdma_run.todo.reload_manager | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Wait until OpenSM is the master or a standby
  ansible.builtin.command:
    argv: "{{ item.argv }}"
  loop: "{{ _rdma_run.todo.await_manager | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"
  register: _subnet_manager_state
  until: _subnet_manager_state.stdout | default('') is search('SMINFO_(MASTER|STANDBY)')
  retries: "{{ _rdma_run.settings.rdma_link_timeout // 3 + 1 }}"
  delay: 3
  changed_when: false

- name: Record the OpenSM configuration that was applied
  ansible.builtin.copy:
    src: /var/lib/gpufabric/subnet_manager.json
    dest: /var/lib/gpufabric/subnet_manager-applied.json
    remote_src: true
    mode: "0644"
  when: "'mark_applied' in _rdma_run.todo"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
