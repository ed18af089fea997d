---
- name: Drain the host, or defer it if it has jobs or a VF is in use
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Mark the VFs' unit as not run, because its script changes
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.stop_sriov | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Remove the VFs that are no longer wanted
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.remove_vfs | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Allow VFs in the cards' firmware, with mlxconfig or mstconfig
  ansible.builtin.command:
    argv: "{{ item.argv }}"
    expand_argument_vars: false
  loop: "{{ _rdma_run.todo.firmware | default([]) }}"
  loop_control:
    label: "{{ item.argv | join(' ') }}"
  changed_when: true

- name: Stop making VFs at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
    state: "{{ _rdma_run.services[item].state or omit }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-sriov]
  when: item in _rdma_run.services and not _rdma_run.services[item].enabled

- name: Write or delete the VFs' script and unit, and the RDMA namespace mode
  gpufabric.rdma.rdma_files:

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Make the VFs, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-sriov]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
