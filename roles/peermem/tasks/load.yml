---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Load nvidia_peermem at boot
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['peermem.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/modules-load.d/gpufabric-peermem.conf]
  when: item in _rdma_run.write

- name: Load nvidia_peermem again after openibd starts
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['openibd.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/openibd.service.d/gpufabric.conf]
  when: item in _rdma_run.write

- name: Stop loading nvidia_peermem where GPUDirect does not use it
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/modules-load.d/gpufabric-peermem.conf
    - /etc/systemd/system/openibd.service.d/gpufabric.conf
  when: item in _rdma_run.delete

- name: Keep the old nv_peer_mem from loading
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['nv_peer_mem.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/modprobe.d/gpufabric-nv_peer_mem.conf]
  when: item in _rdma_run.write

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _rdma_run.reload_systemd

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
