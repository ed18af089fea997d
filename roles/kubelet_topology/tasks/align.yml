---
- name: Drain the host, or defer it if it has jobs
  ansible.builtin.import_tasks: ../../rdma/tasks/begin.yml

- name: Write or delete the node's labels for Node Feature Discovery
  gpufabric.rdma.rdma_files:

- name: Check again for running jobs
  ansible.builtin.include_tasks: ../../rdma/tasks/look_for_jobs.yml
  vars:
    _rdma_work: kubelet_config
  when: _rdma_work in _rdma_run.todo

- name: Change the kubelet's configuration, or put the old one back
  ansible.builtin.include_tasks: change.yml
  vars:
    _kubelet_topology_change: "{{ _rdma_run.todo.kubelet_config[0] }}"
  when: "'kubelet_config' in _rdma_run.todo"

- name: Confirm that no change is still pending
  ansible.builtin.import_tasks: ../../rdma/tasks/confirm.yml
