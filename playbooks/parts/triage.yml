---
# A converged host gets only two tasks of its own. Each further one would cost a line and some 45 ms for every host.
- name: Forget any earlier run in this playbook
  ansible.builtin.import_tasks: forget.yml

- name: Check the variables, read the host, and verify it if it needs no change
  gpufabric.rdma.rdma_triage:
  register: _rdma_run
  ignore_errors: true  # the run ends below, once the reports say why

- name: Keep the outcome, and set the result of each role for a host that needs no change
  ansible.builtin.set_fact:
    _rdma_variables: "{{ _rdma_run.variables | default(_rdma_run) }}"
    _rdma_verdict: "{{ _rdma_run.verdict | default({}) }}"
    _rdma_skipped: "{{ _rdma_run.changes | default('') != 'nothing' }}"
    ofed_result: "{{ _rdma_result }}"
    nvidia_driver_result: "{{ _rdma_result }}"
    amd_driver_result: "{{ _rdma_result }}"
    host_tuning_result: "{{ _rdma_result }}"
    rdma_kernel_result: "{{ _rdma_result }}"
    nic_firmware_result: "{{ _rdma_result }}"
    peermem_result: "{{ _rdma_result }}"
    container_toolkit_result: "{{ _rdma_result }}"
    fabric_network_result: "{{ _rdma_result }}"
    sriov_result: "{{ _rdma_result }}"
    cabling_result: "{{ _rdma_result }}"
    roce_result: "{{ _rdma_result }}"
    nccl_result: "{{ _rdma_result }}"
    host_command_result: "{{ _rdma_result }}"
  vars:
    _rdma_result: "{{ _rdma_run.result | default({}) }}"
  no_log: "{{ _rdma_run.has_secrets | default(true) }}"

- name: Report the hosts whose variables cannot be used
  gpufabric.rdma.rdma_report:
    kind: refusal
    hosts: "{{ ansible_play_hosts }}"
  run_once: true
  delegate_to: localhost
  become: false

- name: Stop every host if one has unusable variables
  any_errors_fatal: true
  gpufabric.rdma.rdma_settings:
    across: "{{ ansible_play_hosts }}"
  run_once: true
  delegate_to: localhost
  become: false

- name: Find the versions that the fleet runs, and any address that two hosts are given
  gpufabric.rdma.rdma_roll:
    task: peers
  run_once: true
  delegate_to: localhost
  become: false
  register: _rdma_peers
