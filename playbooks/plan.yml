---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Plan the hosts, changing nothing on them
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  strategy: linear
  check_mode: false
  tasks:
    - name: Read the host
      gpufabric.rdma.rdma_plan:
        only_read: true
      register: _rdma_run
      failed_when: false  # the next task for this host tries again, and fails with the cause
      ignore_errors: true  # as when a connection variable cannot be templated

    - name: Find the versions that the fleet runs, and any address that two hosts are given
      gpufabric.rdma.rdma_roll:
        task: peers
      run_once: true
      delegate_to: localhost
      become: false
      register: _rdma_peers

    - name: Plan the host's changes
      gpufabric.rdma.rdma_plan:
        facts: "{{ _rdma_run.facts | default(omit) }}"
      register: _rdma_plan
      failed_when: false
      ignore_errors: true  # as when a connection variable cannot be templated

- name: Write the plans, and fail the hosts on which site would stop
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  # The files are the point, also under --check.
  check_mode: false
  tasks:
    - name: Write the plans
      gpufabric.rdma.rdma_report:
        kind: plan
        hosts: "{{ ansible_play_batch }}"
      run_once: true
      delegate_to: localhost
      register: _rdma_report

    - name: Fail the hosts on which site would stop, and then print the summary
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: fail
