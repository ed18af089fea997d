---
- name: Check the variables
  ansible.builtin.import_playbook: parts/enrol.yml
  vars:
    _rdma_writes_reports: true

# Failures are recorded, not raised: a batch that failed whole would end the playbook before the report.
# The roles' argument specs are left out: the first play has checked the same variables, more strictly.
- name: Provision the hosts, a batch at a time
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

    - name: Provision
      when: not _rdma_skipped | bool
      block:
        - name: Run the preflight checks
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma
            tasks_from: preflight
          tags: [preflight]

        - name: Install the RDMA stack
          ansible.builtin.import_role:
            name: gpufabric.rdma.ofed
            rolespec_validate: false

        - name: Reboot into OFED first, on request
          ansible.builtin.meta: flush_handlers
          when: _rdma_variables.settings.rdma_reboot_before_driver
          tags: [always]

        - name: Install the driver
          ansible.builtin.import_role:
            name: gpufabric.rdma.nvidia_driver
            rolespec_validate: false

        - name: Tune the host
          ansible.builtin.import_role:
            name: gpufabric.rdma.host_tuning
            rolespec_validate: false

        - name: Hold or upgrade the kernel, on request
          ansible.builtin.import_role:
            name: gpufabric.rdma.rdma_kernel
            rolespec_validate: false

        - name: Reboot, and load nvidia_peermem
          ansible.builtin.import_role:
            name: gpufabric.rdma.peermem
            rolespec_validate: false

        - name: Bring up the rails, if any are listed
          ansible.builtin.import_role:
            name: gpufabric.rdma.fabric_network
            rolespec_validate: false

        - name: Let the host and its switches name each other, on request
          ansible.builtin.import_role:
            name: gpufabric.rdma.cabling
            rolespec_validate: false
          vars:
            _cabling_step: cabling_on_request  # noqa: var-naming[no-role-prefix]

        - name: Set QoS and firmware, on request
          ansible.builtin.import_role:
            name: gpufabric.rdma.roce
            rolespec_validate: false

        - name: Write nccl.conf
          ansible.builtin.import_role:
            name: gpufabric.rdma.nccl
            rolespec_validate: false

        - name: Install the gpufabric command, on request
          ansible.builtin.import_role:
            name: gpufabric.rdma.host_command
            rolespec_validate: false
          vars:
            _host_command_step: host_command_on_request  # noqa: var-naming[no-role-prefix]

        - name: Run what handlers are left while a failure can still be recorded
          ansible.builtin.meta: flush_handlers
          tags: [always]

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
      rescue:
        - name: Record the failure
          ansible.builtin.set_fact:
            _rdma_failure: "{{ ansible_failed_result }}"
          tags: [always]

    - name: Count a failed host against the roll
      ansible.builtin.group_by:
        key: gpufabric_failed
      when: >-
        _rdma_failure is mapping or
        ('msg' in _rdma_verdict and not (_rdma_variables.settings.rdma_bringup and _rdma_verdict.only_link_faults | default(false)))
      changed_when: false
      tags: [always]

- name: Compare the hosts, report, and fail those with errors
  hosts: "{{ rdma_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: gpufabric.rdma.verify
        tasks_from: report
