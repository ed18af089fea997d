---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

# The file is named after the driver's DKMS tree, which differs by distribution.
- name: Have DKMS build OFED before the driver for each new kernel
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['dkms-order.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: "{{ _rdma_run.write | select('match', '/etc/dkms/') }}"

- name: Drop that order where there is no OFED to build
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete | select('match', '/etc/dkms/') }}"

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

- name: Confirm that nothing is left
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
