---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Install dnsmasq
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: dnsmasq
  when: _rdma_work in _rdma_run.todo

- name: Write the bond and its VLANs for systemd-networkd, and dnsmasq's pools and unit
  gpufabric.rdma.rdma_files:

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Run systemd-networkd
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [systemd-networkd]
  when: item in _rdma_run.services

- name: Bring up the bond and its VLANs
  ansible.builtin.command: networkctl reload
  when: "'reload_networkd' in _rdma_run.todo"
  changed_when: true

- name: Remove the VLANs that are no longer listed
  ansible.builtin.command:
    argv: [ip, link, delete, dev, "{{ item.subject }}"]
  loop: "{{ _rdma_run.todo.remove_vlan | default([]) }}"
  loop_control:
    label: "{{ item.subject }}"
  changed_when: true

- name: Have dnsmasq read its pools
  ansible.builtin.systemd_service:
    name: gpufabric-dhcp
    state: restarted
  when: "'restart_dnsmasq' in _rdma_run.todo"

- name: Record the DHCP configuration that was applied
  ansible.builtin.copy:
    src: /var/lib/gpufabric/dhcp.json
    dest: /var/lib/gpufabric/dhcp-applied.json
    remote_src: true
    mode: "0644"
  when: "'mark_applied' in _rdma_run.todo"

- name: Serve DHCP, now and at each boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-dhcp]
  when: item in _rdma_run.services

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
