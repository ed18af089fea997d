---
# Ansible only warns of a play without hosts, and exits with 0. This play has hosts exactly when the others have none.
- name: Stop if there is no host to work on
  hosts: "{{ '!all' if _rdma_selected else 'all,localhost' }}"
  gather_facts: false
  become: false
  tags: [always]
  vars:
    _rdma_pattern: "{{ rdma_hosts | default('gpu_nodes', true) }}"
    # The lookup cannot read a limit from a file, such as @retry.txt.
    _rdma_limit: "{{ ansible_limit if '@' not in ansible_limit | default('@') else 'all' }}"
    _rdma_selected: >-
      {{ query('ansible.builtin.inventory_hostnames', _rdma_pattern)
         | intersect(query('ansible.builtin.inventory_hostnames', _rdma_limit)) }}
  tasks:
    - name: Fail, as no host was selected
      ansible.builtin.fail:
        msg: >-
          No host was checked, as {{ _rdma_pattern }} matches none in the inventory or within --limit. Put the hosts in
          that group, or name yours with -e rdma_hosts=GROUP.
      run_once: true
      delegate_to: localhost
