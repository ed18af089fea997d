---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Stop writing nccl.conf at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-nccl]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Stop the health check timer
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
    state: "{{ 'stopped' if _rdma_run.facts.os.systemd else omit }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-check.timer]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Store the settings of the gpufabric command
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/gpufabric/settings.json]
  when: item in _rdma_run.write

- name: Install the gpufabric command
  ansible.builtin.copy:
    src: "{{ _rdma_run.files[item].source }}"
    dest: "{{ item }}"
    mode: "0755"
  loop: [/usr/local/bin/gpufabric]
  when: item in _rdma_run.write

- name: In an image, start each of the driver's services only on hardware that needs it
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['needs-hardware.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop:
    - /etc/systemd/system/nvidia-persistenced.service.d/gpufabric-hardware.conf
    - /etc/systemd/system/nvidia-fabricmanager.service.d/gpufabric-hardware.conf
    - /etc/systemd/system/nvidia-imex.service.d/gpufabric-hardware.conf
  when: item in _rdma_run.write

- name: Write the unit that runs the gpufabric command at boot
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['gpufabric-nccl.service.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/gpufabric-nccl.service]
  when: item in _rdma_run.write

- name: Write the unit that checks the host
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['gpufabric-check.service.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/gpufabric-check.service]
  when: item in _rdma_run.write

- name: Write the health check timer
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['gpufabric-check.timer.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/gpufabric-check.timer]
  when: item in _rdma_run.write

- name: Delete the gpufabric command's files that are no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - /etc/systemd/system/gpufabric-nccl.service
    - /etc/systemd/system/gpufabric-check.service
    - /etc/systemd/system/gpufabric-check.timer
    - /etc/systemd/system/nvidia-persistenced.service.d/gpufabric-hardware.conf
    - /etc/systemd/system/nvidia-fabricmanager.service.d/gpufabric-hardware.conf
    - /etc/systemd/system/nvidia-imex.service.d/gpufabric-hardware.conf
    - /usr/local/bin/gpufabric
    - /etc/gpufabric/settings.json
  when: item in _rdma_run.delete

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _rdma_run.reload_systemd

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Write nccl.conf at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-nccl]
  when: item in _rdma_run.services

- name: Start the health check timer, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: "{{ 'started' if _rdma_run.facts.os.systemd else omit }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-check.timer]
  when: item in _rdma_run.services and _rdma_run.services[item].enabled

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
