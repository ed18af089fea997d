---
- name: Require a host
  ansible.builtin.import_playbook: parts/require_hosts.yml

- name: Read each host for a bug report, changing nothing on it
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  become: "{{ rdma_sysroot | default('/', true) == '/' }}"
  check_mode: false
  ignore_unreachable: true
  tasks:
    - name: Read the host
      gpufabric.rdma.rdma_snapshot:
      register: _rdma_snapshot
      failed_when: false
      ignore_errors: true  # a host that cannot be read may be what the report is about

- name: Write the bug report
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  check_mode: false
  tasks:
    - name: Write bug-report.zip, with names and addresses masked
      gpufabric.rdma.rdma_report:
        kind: bug_report
      run_once: true
      delegate_to: localhost
