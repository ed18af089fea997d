---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Disable the services of the collection and of the packages that it installed
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
    state: "{{ _rdma_run.services[item].state or omit }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: "{{ _rdma_run.services | list }}"

- name: Restore the nccl.conf or rccl.conf that the collection replaced
  ansible.builtin.copy:
    src: "{{ item.subject }}"
    dest: "{{ item.argv | last }}"
    remote_src: true
    mode: preserve
    follow: true
  loop: "{{ _rdma_run.todo.restore_nccl_conf | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"

- name: Remove the managed lines from files that also have the operator's lines
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "{{ _rdma_run.files[item].mode }}"
    follow: true
  loop:
    - "{{ _rdma_run.settings.nccl_conf_path }}"
    - /etc/rccl.conf
    - /etc/ucx/ucx.conf
    - /etc/containers/mounts.conf
    - /etc/apptainer/apptainer.conf
    - /etc/dnf/plugins/versionlock.list
  when: item in _rdma_run.write

- name: Delete the managed files
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete | reject('match', '/var/lib/gpufabric/') }}"

- name: Delete the directories that held only managed files
  ansible.builtin.command:
    argv: [rmdir, --ignore-fail-on-non-empty, --, "{{ item }}"]
    removes: "{{ item }}"
  loop: "{{ _rdma_run.delete | map('dirname') | unique | select('match', '/etc/(gpufabric|systemd/.*[.]d)$') }}"

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _rdma_run.reload_systemd

- name: Remove the packages, and the dependencies that nothing else needs
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: remove
  when: _rdma_work in _rdma_run.todo

- name: Restore the packages that the install replaced
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: restore
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Remove the packages that only the replaced packages needed
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: remove
  when: _rdma_work in _rdma_run.todo

- name: Rebuild each initramfs without the removed modules
  ansible.builtin.command:
    argv: "{{ item.argv }}"
  loop: "{{ _rdma_run.todo.initramfs | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Delete the removed packages from the record of installed packages
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/packages.json]
  when: item in _rdma_run.write

- name: Delete the records of the removed packages
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete | select('match', '/var/lib/gpufabric/') }}"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
