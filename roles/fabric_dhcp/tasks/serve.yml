---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Install dnsmasq
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: dnsmasq
  when: _rdma_work in _rdma_run.todo

- name: Write the bond and its VLANs for systemd-networkd
  ansible.builtin.template:
    src: "{{ _rdma_run.files[item].template }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: "{{ _rdma_run.write | select('match', '/etc/systemd/network/06-gpufabric-dhcp-') }}"

- name: Delete the managed files of interfaces that are no longer wanted
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete }}"

- name: Write dnsmasq's pools
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['dnsmasq.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
    validate: /usr/sbin/dnsmasq --test --conf-file=%s
  loop: [/etc/gpufabric/dnsmasq.conf]
  when: item in _rdma_run.write

- name: Write the unit that runs dnsmasq
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['gpufabric-dhcp.service.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/systemd/system/gpufabric-dhcp.service]
  when: item in _rdma_run.write

- name: Record the DHCP configuration that was written
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/dhcp.json]
  when: item in _rdma_run.write

- name: Reload systemd
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: _rdma_run.reload_systemd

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
