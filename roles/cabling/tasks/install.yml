---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Install infiniband-diags or lldpd
  ansible.builtin.include_tasks: ../../rdma/tasks/packages.yml
  vars:
    _rdma_work: tools
  when: _rdma_work in _rdma_run.todo

- name: Write the unit that sets the InfiniBand node descriptions
  gpufabric.rdma.rdma_files:
    write: [configuration]

- name: Read the host again
  ansible.builtin.import_tasks: ../../rdma/tasks/read_again.yml

- name: Enable or disable the node description unit and lldpd
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: "{{ _rdma_run.services[item].enabled }}"
    state: "{{ _rdma_run.services[item].state or omit }}"
    daemon_reload: "{{ _rdma_run.facts.os.systemd }}"
  environment: "{{ _rdma_systemd_environment }}"
  loop: [gpufabric-node-descriptions, lldpd]
  when: item in _rdma_run.services

- name: Delete the node description unit if it is no longer wanted
  gpufabric.rdma.rdma_files:
    delete: [configuration]

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
