---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Record the install, add AMD's repository, lock the driver's version, and write the udev rule for /dev/kfd
  gpufabric.rdma.rdma_files:
    write: [records, repositories, locks, configuration]
    delete: [repositories, locks, configuration]

- name: Apply the udev rule to the GPUs' device nodes
  ansible.builtin.command: udevadm trigger --subsystem-match=kfd --subsystem-match=drm
  when:
    - "'amdgpu' in _rdma_run.facts.modules.loaded and not _rdma_run.facts.os.contained"
    - _rdma_run.files | selectattr('path', 'search', '/udev/') | list | length > 0
  changed_when: true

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

- name: Install amdgpu-dkms and its firmware
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: amdgpu
  when: _rdma_work in _rdma_run.todo

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Build amdgpu for the target kernel, against the installed RDMA stack
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_driver
  when: _rdma_work in _rdma_run.todo

- name: Record that the install of AMD's driver is complete
  gpufabric.rdma.rdma_files:
    write: [records]
    delete: [records]

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
