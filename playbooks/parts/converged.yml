---
- name: Set the result of each role, none of which had anything to do
  ansible.builtin.set_fact:
    _rdma_skipped: false
    ofed_result: "{{ _rdma_run.result }}"
    nvidia_driver_result: "{{ _rdma_run.result }}"
    host_tuning_result: "{{ _rdma_run.result }}"
    rdma_kernel_result: "{{ _rdma_run.result }}"
    peermem_result: "{{ _rdma_run.result }}"
    fabric_network_result: "{{ _rdma_run.result }}"
    cabling_result: "{{ _rdma_run.result }}"
    roce_result: "{{ _rdma_run.result }}"
    nccl_result: "{{ _rdma_run.result }}"
    host_command_result: "{{ _rdma_run.result }}"
  no_log: "{{ _rdma_run.has_secrets }}"
  tags: [always]

- name: Verify the host
  ansible.builtin.import_role:
    name: gpufabric.rdma.verify
    tasks_from: check
  tags: [verify]

- name: Resume a host that an earlier run drained
  ansible.builtin.include_role:
    name: gpufabric.rdma.rdma
    tasks_from: resume
    apply:
      tags: [verify]
  when: _rdma_run.scheduler.drained_by_us | default(false)
  tags: [verify]
