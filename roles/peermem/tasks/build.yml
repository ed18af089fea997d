---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Have DKMS rebuild the driver when OFED changes, and add EPEL if DKMS needs it
  gpufabric.rdma.rdma_files:

- name: Install DKMS, the compiler and the kernel's headers
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: build_tools
  when: _rdma_work in _rdma_run.todo

- name: Build OFED for the target kernel
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_ofed
  when: _rdma_work in _rdma_run.todo

- name: Build the driver again, against OFED
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_driver
  when: _rdma_work in _rdma_run.todo

- name: Build the modules of GDRCopy and GPUDirect Storage again, against the driver
  ansible.builtin.include_tasks: ../../rdma/tasks/dkms.yml
  vars:
    _rdma_work: build_after_driver
  when: _rdma_work in _rdma_run.todo

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
