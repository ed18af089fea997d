---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Write the rails for the host's network backend, and delete the files of rails that are no longer listed
  gpufabric.rdma.rdma_files:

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

- name: Rename the rails' RDMA devices, and the interfaces that get no address from this role
  ansible.builtin.include_tasks: rename.yml
  when: "'rename' in _rdma_run.todo"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
