---
- name: Plan the hosts, changing nothing on them
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  check_mode: false
  tasks:
    - name: Plan
      gpufabric.rdma.rdma_plan:
      register: _rdma_plan
      failed_when: false
      ignore_errors: true  # as when a connection variable cannot be templated

- name: Write the plans, and fail the hosts that have none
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

    - name: Fail the hosts that have no safe plan
      ansible.builtin.fail:
        msg: "{{ _rdma_report.failures[inventory_hostname] }}"
      when: inventory_hostname in _rdma_report.failures
