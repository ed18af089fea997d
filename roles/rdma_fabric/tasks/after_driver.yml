---
- name: Run the play's pending handlers, as the driver's role may have asked for a reboot
  ansible.builtin.meta: flush_handlers
  when: _rdma_variables.settings.rdma_stage == 'peermem'
  tags: [peermem]

- name: Load nvidia_peermem
  ansible.builtin.import_role:
    name: gpufabric.rdma.peermem

- name: Go on with the same facts
  vars:
    _rdma_reuse_facts: true
  block:
    - name: Write nccl.conf
      ansible.builtin.import_role:
        name: gpufabric.rdma.nccl

    - name: Verify
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: check
      tags: [verify]

- name: Resume a host that we drained
  ansible.builtin.import_role:
    name: gpufabric.rdma.rdma
    tasks_from: resume
  tags: [verify]

- name: Report
  ansible.builtin.import_role:
    name: gpufabric.rdma.verify
    tasks_from: conclude
