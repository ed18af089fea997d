---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Record the install, and add the DOCA repository and, where DKMS needs it, EPEL
  gpufabric.rdma.rdma_files:
    write: [records, repositories]
    delete: [repositories]

- name: Finish an interrupted dpkg run
  ansible.builtin.include_tasks: ../../rdma/tasks/finish_dpkg.yml
  vars:
    _rdma_work: finish_dpkg
  when: _rdma_work in _rdma_run.todo

- name: Install the distribution's RDMA stack
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: inbox
  when: _rdma_work in _rdma_run.todo

- name: Install DKMS, the compiler and the kernel's headers
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: build_tools
  when: _rdma_work in _rdma_run.todo

- name: Install the newer DKMS that this DOCA release needs
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: dkms
  when: _rdma_work in _rdma_run.todo

- name: Compile OFED on trial, if it is not known to compile for this kernel
  ansible.builtin.include_tasks: trial.yml
  when: _rdma_run.todo.doca[0].trial | default(none) is not none

- name: Remove MLNX_OFED
  ansible.builtin.include_tasks: remove_mlnx_ofed.yml
  when: "'remove_mlnx_ofed' in _rdma_run.todo"

- name: Install DOCA-OFED
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: doca
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Build OFED for the target kernel
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_ofed
  when: _rdma_work in _rdma_run.todo

- name: Record that the install is complete, hold the kernel, and have DKMS build the storage modules after OFED
  gpufabric.rdma.rdma_files:
    write: [records, locks, configuration]
    delete: [records, locks, configuration]

# Not started: reloading the stack would drop a connection that runs over it.
- name: Start openibd at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [openibd]
  when: item in _rdma_run.services

- name: Install dnf's plugin for version locks
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: versionlock
  when: _rdma_work in _rdma_run.todo

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
