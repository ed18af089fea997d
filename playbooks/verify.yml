---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Verify the hosts, changing nothing on them
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  check_mode: false
  tags: [verify]
  # By its parts, which spares each host the argument-spec task. The check reads the variables more strictly.
  tasks:
    - name: Check each host
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: check

- name: Compare the hosts, report, and fail those with errors
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  # The reports are the point, also under --check.
  check_mode: false
  tags: [verify]
  tasks:
    - name: Compare the hosts and write the reports
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: write

    - name: End the play if no host failed
      ansible.builtin.meta: end_play
      when: _rdma_report.failures | length == 0

    - name: Fail the hosts that have errors
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: fail
