---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Hold the kernel or lift the hold, and record the packages to remove if an upgrade fails
  gpufabric.rdma.rdma_files:
    write: [records, locks]
    delete: [locks]

- name: Install dnf's plugin for version locks
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: versionlock
  when: _rdma_work in _rdma_run.todo

- name: Finish an interrupted dpkg run
  ansible.builtin.include_tasks: ../../rdma/tasks/finish_dpkg.yml
  vars:
    _rdma_work: finish_dpkg
  when: _rdma_work in _rdma_run.todo

- name: Install the new kernel and its headers
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: kernel
  when: _rdma_work in _rdma_run.todo

- name: Remove a new kernel that cannot have its modules
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: failed_kernel
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Build OFED for the new kernel
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_ofed
  when: _rdma_work in _rdma_run.todo

- name: Build the driver for the new kernel
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_driver
  when: _rdma_work in _rdma_run.todo

- name: Put the modules in the new kernel's initramfs
  ansible.builtin.command:
    argv: "{{ item.argv }}"
  loop: "{{ _rdma_run.todo.initramfs | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Delete the record of the kernel upgrade
  gpufabric.rdma.rdma_files:
    delete: [records]

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
