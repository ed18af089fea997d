---
- name: Check the variables
  ansible.builtin.import_playbook: parts/enrol.yml

# Failures are recorded, not raised: a batch that failed whole would end the playbook before the report.
- name: Take away what the collection installed and wrote, a batch at a time
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  serial: "{{ hostvars[groups.gpufabric_roll[0]]._rdma_variables.settings.rdma_serial if 'gpufabric_roll' in groups else 1 }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars:
    _rdma_reuse_facts: true
  tasks:
    - name: Begin the batch
      ansible.builtin.import_tasks: parts/begin_batch.yml

    - name: Remove
      when: not _rdma_skipped | bool
      block:
        - name: Remove the rails, the stack and our files
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma_remove
      rescue:
        - name: Record the failure
          ansible.builtin.set_fact:
            _rdma_failure: "{{ ansible_failed_result }}"
          tags: [always]

        - name: Count the host against the roll
          ansible.builtin.group_by:
            key: gpufabric_failed
          changed_when: false
          tags: [always]

- name: Name the hosts that are not done
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Name the hosts that have jobs
      ansible.builtin.debug:
        msg: "Deferred: {{ _rdma_run.deferred }}. Run this again when the host is idle."
      when: _rdma_run.deferred | default('') | length > 0

    - name: Name the hosts that the roll did not reach
      ansible.builtin.debug:
        msg: The roll stopped before this host's turn.
      when: _rdma_skipped | bool

    - name: Fail the hosts that failed
      ansible.builtin.fail:
        msg: "{{ _rdma_failure.msg | default('A task failed.') }}"
      when: _rdma_failure is mapping
