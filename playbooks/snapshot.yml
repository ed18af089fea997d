---
- name: Save each host's facts to a file, changing nothing on it
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  check_mode: false
  tasks:
    - name: Read the host
      gpufabric.rdma.rdma_snapshot:
      register: _rdma_snapshot
      failed_when: false
      ignore_errors: true  # as when a connection variable cannot be templated

- name: Write the snapshots, and fail the hosts that have none
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  # The files are the point, also under --check.
  check_mode: false
  tasks:
    - name: Write the snapshots
      gpufabric.rdma.rdma_report:
        kind: snapshot
        hosts: "{{ ansible_play_batch }}"
      run_once: true
      delegate_to: localhost
      register: _rdma_report

    - name: Fail the hosts that could not be read
      ansible.builtin.fail:
        msg: "{{ _rdma_report.failures[inventory_hostname] }}"
      when: inventory_hostname in _rdma_report.failures
