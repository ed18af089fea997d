---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Add the toolkit's repository, and lock its version
  gpufabric.rdma.rdma_files:
    write: [records, repositories, locks]
    delete: [repositories]
  when: "'toolkit' in _rdma_run.todo"

- name: Finish an interrupted dpkg run
  ansible.builtin.include_tasks: ../../rdma/tasks/finish_dpkg.yml
  vars:
    _rdma_work: finish_dpkg
  when: _rdma_work in _rdma_run.todo

- name: Install dnf's versionlock plugin
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: versionlock
  when: _rdma_work in _rdma_run.todo

- name: Install the container toolkit
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: toolkit
  when: _rdma_work in _rdma_run.todo

- name: Read the host again, and check that it is still idle before a runtime restarts
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Write the settings of Docker, containerd and the toolkit
  gpufabric.rdma.rdma_files:

- name: Restart the runtimes whose settings have changed
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    state: restarted
  loop: "{{ _rdma_run.todo.restart_runtime | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Have the toolkit write the GPUs' CDI file
  ansible.builtin.systemd_service:
    name: "{{ item.subject }}"
    state: restarted
  loop: "{{ _rdma_run.todo.list_gpus | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
