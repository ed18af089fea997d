---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Prove that data moves between the hosts
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: true
  roles:
    - gpufabric.rdma.benchmark
