---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

# The file is named after the driver's DKMS tree, which differs by distribution.
- name: Have DKMS rebuild the driver when OFED changes
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['dkms-order.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: "{{ _rdma_run.write | select('match', '/etc/dkms/') }}"

- name: Remove the DKMS override from a driver that is unmanaged or needs no OFED
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete | select('match', '/etc/dkms/') }}"

- name: Add EPEL, if it is the only source of DKMS
  ansible.builtin.include_tasks: ../../rdma/tasks/epel.yml
  when: (_rdma_run.write + _rdma_run.write_secretly + _rdma_run.delete) | select('search', 'gpufabric-epel') is any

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

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
