---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Write or delete the files that load nvidia_peermem at boot and block nv_peer_mem
  gpufabric.rdma.rdma_files:

- name: Disable nv_peer_mem's service
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  environment: "{{ _rdma_systemd_environment }}"
  loop: [nv_peer_mem]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Check again for running jobs
  ansible.builtin.include_tasks: ../../rdma/tasks/look_for_jobs.yml
  vars:
    _rdma_work: unload_legacy
  when: _rdma_work in _rdma_run.todo

# The modprobe module would unload the driver and the RDMA stack with it.
- name: Unload nv_peer_mem
  ansible.builtin.command: rmmod nv_peer_mem
  when: "'unload_legacy' in _rdma_run.todo"
  changed_when: true

- name: Remove nv_peer_mem's packages
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: legacy
  when: _rdma_work in _rdma_run.todo

- name: Load nvidia_peermem
  ansible.builtin.include_tasks: ../../rdma/tasks/modprobe.yml
  vars:
    _rdma_work: load_module
  when: _rdma_work in _rdma_run.todo

- name: Start fabric manager, which could not run before the reboot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: started
  loop: [nvidia-fabricmanager]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml

- name: Request a new initramfs and a reboot, if they are required
  ansible.builtin.import_tasks: ../../rdma/tasks/request_reboot.yml
