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

- name: Write or delete the gpufabric command, its settings and its units
  gpufabric.rdma.rdma_files:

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
