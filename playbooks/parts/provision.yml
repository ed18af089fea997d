---
# Failures are recorded, not raised: a batch that failed whole would end the playbook before the report.
# The roles' argument specs are left out: the first play has checked the same variables, more strictly.
- name: Provision the host, and record a failure
  block:
    - name: Read the host and repeat the preflight checks, because the first facts may be old
      gpufabric.rdma.rdma_survey:
        of: site
      register: _rdma_run
      tags: [always]

    - name: Install the RDMA stack
      ansible.builtin.import_role:
        name: gpufabric.rdma.ofed
        rolespec_validate: false

    - name: Reboot into OFED first, on request
      ansible.builtin.meta: flush_handlers
      when: _rdma_variables.settings.rdma_reboot_before_driver
      tags: [always]

    - name: Install NVIDIA's driver
      ansible.builtin.import_role:
        name: gpufabric.rdma.nvidia_driver
        rolespec_validate: false

    - name: Install AMD's driver on a host with its GPUs
      ansible.builtin.include_role:
        name: gpufabric.rdma.amd_driver
        rolespec_validate: false
      when: _rdma_run.concerns_amd
      tags: [amd_driver]

    - name: Tune the host
      ansible.builtin.import_role:
        name: gpufabric.rdma.host_tuning
        rolespec_validate: false

    - name: Hold the kernel, or upgrade it on request
      ansible.builtin.import_role:
        name: gpufabric.rdma.rdma_kernel
        rolespec_validate: false

    - name: Burn the NICs' firmware, on request
      ansible.builtin.import_role:
        name: gpufabric.rdma.nic_firmware
        rolespec_validate: false

    - name: Reboot, and load nvidia_peermem
      ansible.builtin.import_role:
        name: gpufabric.rdma.peermem
        rolespec_validate: false

    - name: Install the container toolkit and configure the runtimes, on request
      ansible.builtin.import_role:
        name: gpufabric.rdma.container_toolkit
        rolespec_validate: false

    - name: Name and address the rails, on request
      ansible.builtin.import_role:
        name: gpufabric.rdma.fabric_network
        rolespec_validate: false

    - name: Make virtual functions, on request
      ansible.builtin.import_role:
        name: gpufabric.rdma.sriov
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

    - name: Run the remaining handlers while a failure can still be recorded
      ansible.builtin.meta: flush_handlers
      tags: [always]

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
  rescue:
    - name: Record the failure
      gpufabric.rdma.rdma_roll:
        task: failure
      register: _rdma_failure
      tags: [always]
