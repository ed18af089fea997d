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

- name: Back up the nccl.conf or rccl.conf that is about to be restored, as someone may have edited it
  gpufabric.rdma.rdma_files:
    back_up: "{{ _rdma_run.todo.restore_nccl_conf | default([]) | map(attribute='replaces') | list }}"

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

- name: Delete the managed files, and take the managed lines out of files that also have the operator's
  gpufabric.rdma.rdma_files:
    write: [locks, configuration]
    delete: [repositories, locks, configuration]

- name: Delete the directories that held only managed files
  ansible.builtin.command:
    argv: [rmdir, --ignore-fail-on-non-empty, --, "{{ item }}"]
    removes: "{{ item }}"
  loop: "{{ _rdma_run.files | map(attribute='path') | map('dirname') | unique | select('match', '/etc/(gpufabric|systemd/.*[.]d)$') }}"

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

- name: Take the removed packages out of the records
  gpufabric.rdma.rdma_files:
    write: [records]
    delete: [records]

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
