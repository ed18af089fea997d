---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Record the DOCA release to roll back to
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/ofed-earlier.json]
  when: item in _rdma_run.write

- name: Record which RDMA stack is being installed
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/ofed.json]
  when: item in _rdma_run.write

- name: Add the DOCA repository
  ansible.builtin.import_tasks: repository.yml

- name: Add EPEL, if it is the only source of DKMS
  ansible.builtin.include_tasks: ../../rdma/tasks/epel.yml
  when: (_rdma_run.write + _rdma_run.write_secretly + _rdma_run.delete) | select('search', 'gpufabric-epel') is any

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

- name: Record that the install of OFED is complete
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/ofed.json]
  when: item in _rdma_run.write

- name: Delete the records of OFED that no longer apply
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: [/var/lib/gpufabric/ofed-earlier.json, /var/lib/gpufabric/ofed.json]
  when: item in _rdma_run.delete

- name: Have DKMS build the storage modules after OFED
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['dkms-after-ofed.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: &storage_modules
    - /etc/dkms/iser.conf
    - /etc/dkms/isert.conf
    - /etc/dkms/srp.conf
    - /etc/dkms/mlnx-nfsrdma.conf
    - /etc/dkms/mlnx-nvme.conf
  when: item in _rdma_run.write

- name: Remove unused DKMS overrides for the storage modules
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: *storage_modules
  when: item in _rdma_run.delete

# Not started: reloading the stack would drop a connection that runs over it.
- name: Start openibd at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [openibd]
  when: item in _rdma_run.services

- name: Hold the kernel
  ansible.builtin.import_tasks: ../../rdma_kernel/tasks/hold.yml

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
