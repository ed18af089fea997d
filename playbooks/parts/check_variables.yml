---
- name: Check every host's variables before any host changes
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the variables
      gpufabric.rdma.rdma_settings:
      register: _rdma_variables
      ignore_errors: true  # the run ends below, once the reports say why

    - name: Report the hosts whose variables cannot be used
      gpufabric.rdma.rdma_report:
        kind: refusal
        hosts: "{{ ansible_play_hosts }}"
      run_once: true
      delegate_to: localhost
      when: _rdma_writes_reports | default(false)

    - name: Stop if a host has unusable variables, or if two hosts are given one address
      gpufabric.rdma.rdma_settings:
        across: "{{ ansible_play_hosts }}"
      run_once: true
      delegate_to: localhost
