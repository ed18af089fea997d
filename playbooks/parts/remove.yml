---
# Failures are recorded, not raised: a batch that failed whole would end the playbook before the report.
- name: Remove the stack, and record a failure
  block:
    - name: Remove the rails, the stack and the collection's files
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma_remove
  rescue:
    - name: Record the failure
      gpufabric.rdma.rdma_roll:
        task: failure
      register: _rdma_failure
      tags: [always]
