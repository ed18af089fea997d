---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Remove the driver from NVIDIA's runfile
  ansible.builtin.command: /usr/bin/nvidia-uninstall --silent
  environment:
    DEBIAN_FRONTEND: noninteractive
  when: "'remove_runfile' in _rdma_run.todo"
  changed_when: true

- name: Record the install, add the CUDA repository, lock the driver's version, and write its options and IMEX's node list
  gpufabric.rdma.rdma_files:
    write: [records, repositories, locks, configuration]
    delete: [repositories, locks, configuration]

- name: Finish an interrupted dpkg run
  ansible.builtin.include_tasks: ../../rdma/tasks/finish_dpkg.yml
  vars:
    _rdma_work: finish_dpkg
  when: _rdma_work in _rdma_run.todo

- name: Install DKMS, the compiler and the kernel's headers
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: build_tools
  when: _rdma_work in _rdma_run.todo

- name: Install the driver and its companions
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: driver
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Update the record before the remaining work, as the install may have removed packages that it lists
  gpufabric.rdma.rdma_files:
    write: [records]
  when: "'build_driver' in _rdma_run.todo or 'former_members' in _rdma_run.todo"

- name: Build the driver for the target kernel
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_driver
  when: _rdma_work in _rdma_run.todo

- name: Remove the packages of the earlier driver that have no successor of the same name
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: former_members
  when: _rdma_work in _rdma_run.todo

- name: Read the host again after the earlier driver's packages are removed
  ansible.builtin.include_tasks: ../../rdma/tasks/read_again.yml
  when: "'former_members' in _rdma_run.todo"

- name: Record that the install of the driver is complete
  gpufabric.rdma.rdma_files:
    write: [records]
    delete: [records]

- name: Load ib_umad, for nvlsm
  ansible.builtin.include_tasks: ../../rdma/tasks/modprobe.yml
  vars:
    _rdma_work: load_module
  when: _rdma_work in _rdma_run.todo

- name: Enable the driver's services, and start those that can run
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [nvidia-persistenced, nvidia-fabricmanager, nvidia-imex]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
