---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Write the rails for netplan
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['netplan.yaml.j2'] }}"
    dest: "{{ item }}"
    mode: "0600"
  loop: [/etc/netplan/90-gpufabric.yaml]
  when: item in _rdma_run.write

- name: Write the rails' names, and their configuration for systemd-networkd
  ansible.builtin.template:
    src: "{{ _rdma_run.files[item].template }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: "{{ _rdma_run.write | select('match', '/etc/systemd/network/05-gpufabric-') }}"

- name: Write the rails for NetworkManager
  ansible.builtin.template:
    src: "{{ _rdma_run.files[item].template }}"
    dest: "{{ item }}"
    mode: "0600"
  loop: "{{ _rdma_run.write | select('match', '/etc/NetworkManager/system-connections/gpufabric-') }}"

- name: Have each rail answer ARP only for itself
  ansible.builtin.template:
    src: "{{ _rdma_run.templates['arp.conf.j2'] }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/etc/sysctl.d/90-gpufabric-rails.conf]
  when: item in _rdma_run.write

- name: Delete the managed files of unlisted rails and of other network backends
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _rdma_run.delete }}"

- name: Record the rail configuration that was written
  ansible.builtin.copy:
    content: "{{ _rdma_run.files[item].content | string }}"
    dest: "{{ item }}"
    mode: "0644"
  loop: [/var/lib/gpufabric/network.json]
  when: item in _rdma_run.write

- name: Start the network backend
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [systemd-networkd, NetworkManager]
  when: item in _rdma_run.services

- name: Bring up the rails that changed
  ansible.builtin.include_tasks: bring_up.yml
  when: "'mark_applied' in _rdma_run.todo"

# An interface that was renamed or made anew can miss the first attempt.
- name: Retry the rails that did not come up
  ansible.builtin.include_tasks: bring_up.yml
  when: "'mark_applied' in _rdma_run.todo"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
