---
- name: Check every host's variables before any host changes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the variables
      gpufabric.rdma.rdma_settings:
      register: _rdma_variables

    - name: Check that no two hosts are given one address
      gpufabric.rdma.rdma_settings:
        across: "{{ ansible_play_hosts }}"
      run_once: true  # noqa: run-once[task] (under the free strategy it is merely repeated)

    # A play's `serial` sees no inventory variable, except through a host of a known group.
    - name: Enrol the hosts
      ansible.builtin.group_by:
        key: gpufabric_roll
      changed_when: false
