---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Set the cards' firmware, with mlxconfig or mstconfig
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.firmware | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Stop setting QoS at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-roce]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Write or delete the unit that sets QoS
  gpufabric.rdma.rdma_files:

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Set QoS, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-roce]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
