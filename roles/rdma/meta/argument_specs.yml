---
argument_specs:
  main:
    short_description: Shared variables, tasks and handlers
    description: The other roles import it. Run alone, it checks the variables.
    options:
      rdma_hosts:
        description: The host pattern of the playbooks. Pass it with C(-e), as it is needed before any host is known.
        type: raw
        default: gpu_nodes
      rdma_serial:
        description: The batches of the roll, each a number or a percentage. The last one repeats.
        type: raw
        default: [1, "25%"]
      rdma_max_fail_percentage:
        description: The roll stops once more than this share of the hosts tried so far has failed.
        type: raw
        default: 0
      rdma_bringup:
        description: For a new cluster. Link faults do not stop the roll, and fail their hosts only at the end.
        type: raw
        default: false
      rdma_reboot:
        description: Whether any role may reboot. If not, an owed reboot is reported as C(reboot_pending).
        type: raw
        default: true
      rdma_reboot_on_ofed:
        description: Whether a new OFED notifies the C(reboot node) handler.
        type: raw
        default: true
      rdma_reboot_before_driver:
        description: Makes C(site) reboot between OFED and the driver as well.
        type: raw
        default: false
      rdma_reboot_timeout:
        description: Seconds to wait for a host to come back.
        type: raw
        default: 1200
      rdma_link_timeout:
        description: Seconds to wait for links before writing nccl.conf, after a reboot or when no rail is ready.
        type: raw
        default: 120
      rdma_kernel:
        description: The kernel release to build for. Unset, the running one; in an image, the newest.
        type: raw
      rdma_image:
        description: The target is an image, so nothing is loaded, started or rebooted, and no hardware is read.
        type: raw
        default: false
      rdma_gpudirect:
        description: >-
          C(peermem), C(dmabuf), or C(auto), which is peermem wherever the RDMA stack offers the peer-memory API.
        type: raw
        default: auto
      rdma_nic_model:
        description: >-
          C(auto), or C(cx4) to C(cx9), C(bf2) or C(bf3) joined to C(_ib) or C(_roce), such as C(cx7_roce). Only such
          ports are rails.
        type: raw
        default: auto
      rdma_fabric_subnets:
        description: The CIDRs of the compute fabric. They settle which port and which address is meant.
        type: raw
        default: []
      rdma_exclude:
        description: Devices that are no rails, by name, netdev or PCI address.
        type: raw
        default: []
      rdma_expected_rails:
        description: How many rails the host must have.
        type: raw
      rdma_accept_rails:
        description: Pass it once to forget the recorded rails, after a NIC was removed on purpose.
        type: raw
        default: false
      rdma_sysroot:
        description: For C(plan) and C(verify), a copy of a host's root directory to read in place of the live host.
        type: raw
        default: /
      rdma_snapshot:
        description: For C(plan) and C(verify), a snapshot file on the controller to read in place of the live host.
        type: raw
      rdma_snapshot_mask:
        description: Makes the C(snapshot) playbook mask host names, GUIDs and addresses.
        type: raw
        default: false
      rdma_output_dir:
        description: Where plans, reports and snapshots go on the controller, relative to the caller's directory.
        type: raw
        default: ./rdma-output
      rdma_mirror_username:
        description: The login of a mirror. It is never sent to NVIDIA's own servers.
        type: raw
      rdma_mirror_password:
        description: The password of a mirror. Keep it in Ansible Vault.
        type: raw
      rdma_package_timeout:
        description: Seconds for which a held package lock or a failing mirror is tried again.
        type: raw
        default: 300
      rdma_preflight_ignore:
        description: Preflight stops to pass over, out of C(disk), C(secure_boot) and C(ofed_dependents).
        type: raw
        default: []
      rdma_busy_ignore:
        description: Names of processes that hold a GPU or an RDMA device but are no job.
        type: raw
        default: []
      rdma_drain:
        description: >-
          How to drain a host before disruptive work, out of C(slurm), C(kubernetes) and C(command). Unset, a busy
          host is deferred.
        type: raw
      rdma_drain_timeout:
        description: Seconds to wait for a drained host's jobs to end. After that it is deferred.
        type: raw
        default: 1800
      rdma_drain_host:
        description: The inventory host on which the drain and resume commands run. Unset, the host itself.
        type: raw
      rdma_drain_node:
        description: The host's name in the scheduler. Unset, its short host name.
        type: raw
      rdma_drain_command:
        description: >-
          With C(rdma_drain=command), a command that keeps new work off the host. C(RDMA_NODE) holds its name.
        type: raw
      rdma_resume_command:
        description: The command that undoes C(rdma_drain_command).
        type: raw
