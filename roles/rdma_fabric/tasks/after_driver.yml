---
- name: Run the play's pending handlers, as the driver's role may have asked for a reboot
  ansible.builtin.meta: flush_handlers
  when: _rdma_variables.settings.rdma_stage == 'peermem'
  tags: [peermem]

- name: Tune the host, because verification fails one with too little locked memory
  ansible.builtin.import_role:
    name: gpufabric.rdma.host_tuning

- name: Load nvidia_peermem
  ansible.builtin.import_role:
    name: gpufabric.rdma.peermem

- name: Write nccl.conf and verify, from the facts that were just read
  vars:
    _rdma_reuse_facts: true
  block:
    - name: Write nccl.conf
      ansible.builtin.import_role:
        name: gpufabric.rdma.nccl

    - name: Verify the host
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: check
      tags: [verify]

- name: Resume the host if the collection drained it
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: resume
  tags: [verify]

- name: Write the reports, and fail the hosts that have errors
  ansible.builtin.import_role:
    name: gpufabric.rdma.verify
    tasks_from: conclude
