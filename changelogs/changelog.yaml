---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release.
    release_date: '2026-12-25'
  0.1.1:
    changes:
      breaking_changes:
        - A host whose ``slurmd`` runs while ``squeue`` gets no answer counts as busy. Add ``slurmd`` to ``rdma_busy_ignore``
          to go on all the same.
      bugfixes:
        - A drain stops if Slurm does not know the node's name.
        - '``fabric_network`` waits for DHCP leases, and removing ``iommu=pt`` survives an interruption.'
        - '``benchmark`` starts on IPv6 hosts, and a host that hangs does not hang the run.'
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - Loading a kernel module needs community.general. Installing the collection again brings it; offline, install
          it yourself.
        - '``verify`` checks more, so a host that passed may fail. Run it before ``site``.'
        - On Debian and Ubuntu, install the metapackage of the kernel's headers, such as ``linux-headers-generic``,
          on hosts that 0.1.1 provisioned.
        - The console's layout has changed, and ``gpufabric apply`` exits with 1 when it prints an error. Update
          scripts that read them.
        - '``peermem`` no longer runs the play''s handlers. If another driver role reboots through a handler, add
          ``meta: flush_handlers`` before ``peermem``.'
        - An rccl.conf with other HCA or GID keys, or a GID index below the managed block, needs ``nccl_adopt=true``.
        - The filters refuse text with several runs, which they used to merge. Give them one run at a time.
      major_changes:
        - A host gets no reboot and no package. With ``roce_qos`` it is drained or deferred, because each rail gets
          a traffic class for the whole port.
        - The host gets a record of its GPUs and then the self-test, new DKMS, dracut and repository settings, and
          with AMD's GPUs ``/etc/rccl.conf``. A fabric manager that has stopped is started.
        - Each file that is replaced is copied to ``/var/backups/gpufabric``. On the controller, the output of 0.1.1
          moves to ``rdma-output/backups/``.
      security_fixes:
        - Masked snapshots of 0.1.1 can still hold names. Take them again.
      minor_changes:
        - '``verify`` checks the GPUs'' health, error counters, partitions and cabling, and the self-test writes
          to GPU memory through each rail. ``verify_waivers`` waives a finding on one port.'
        - The playbook ``infiniband`` runs OpenSM with standbys and partitions, and the playbook ``remove`` uninstalls
          the stack.
        - '``rdma_libraries`` configures UCX, NVSHMEM and Mooncake, and ``rdma_containers`` configures enroot, Podman
          and Apptainer.'
        - '``rdma_kernel_hold`` and ``rdma_kernel_upgrade`` hold and upgrade the kernel. Secure Boot and proxies
          are supported.'
        - Preflight resolves the whole install, and a change of version that fails is undone.
        - Each role sets a result, and ``rdma_templates_dir`` replaces templates.
        - '``rdma_ibgda`` sets the driver''s options for IBGDA, and ``nccl_topology_pairs`` writes a topology file
          for a flat VM.'
    release_date: '2026-12-29'
  0.3.0:
    changes:
      release_summary: With its default settings the collection leaves working hosts alone, and PASSED means that
        a job runs at full speed. Run ``verify`` and ``plan`` before the first ``site``.
      breaking_changes:
        - 'A host that passed with a warning may now fail: for a narrow PCIe link, ACS, a translating IOMMU, little
          locked memory, a missing library, a half-configured package, or a driver that awaits its reboot. Run ``verify``
          before ``site``, and follow each remedy or waive the finding.'
        - A new host gets DOCA-OFED only where it needs it. Set ``ofed_source=nvidia`` to install it all the same.
        - '``ofed_version`` and ``nvidia_driver_branch`` are unset by default. A new host gets its fleet''s versions,
          and DOCA 3.5.0 from kernel 6.17 on. Set them to 3.2.3 and 580 for the old defaults.'
        - A variable whose name is nearly one of the collection's stops the run. Correct it, or list it in ``rdma_own_variables``.
        - '``plan`` asks the package repositories, and exits non-zero if ``site`` would stop. Expect that status
          in scripts; the plans are still written.'
        - '``site`` runs preflight on every host before it changes the first, and a failure there counts towards
          ``rdma_max_fail_percentage``. Leave broken hosts out with ``--limit``, or raise the percentage.'
        - '``site``, ``plan``, ``verify`` and ``benchmark`` fail if they select no host. Correct the group, or set
          ``rdma_hosts``.'
        - '``image`` refuses a physical machine, and a VM that is one of several hosts. Add ``image_target`` to
          ``rdma_preflight_ignore`` to build there.'
        - An image that is built in a VM with Instinct GPUs gets AMD's driver in place of NVIDIA's. Set ``amd_driver_source=existing``
          to keep NVIDIA's.
        - An image's nccl.conf has no ``NCCL_IB_TC`` until ``gpufabric apply`` has set QoS at boot. No step is needed.
        - Preflight stops an install on a host that would fail for lack of a variable, most often ``host_tuning_iommu_passthrough``.
          Set the variable, or add the finding to ``verify_ignore``.
        - Where hosts differ in rate, MTU or rails, the better value now wins over the majority, and the finding
          names the ports. Set ``rdma_expected_rate`` on hosts that are meant to be slower.
        - '``verify`` fails a host whose rail addresses or MTUs differ from the inventory, and two hosts that have
          one address. Run ``site``, or correct the inventory. Hosts on separate fabrics can add ``address_duplicate``
          to ``verify_ignore``.'
        - '``fabric_network_rails`` refuses a subnet''s own address and its broadcast address. Give the rail a host
          address.'
        - '``verify`` fails a host of an NVLink rack that has no IMEX channel, or whose IMEX is down. Set ``nvidia_driver_imex_group``,
          or waive the findings if a scheduler sets IMEX up.'
        - '``verify`` fails a runtime in ``rdma_containers`` whose containers would get no GPU. Set ``container_toolkit_install=true``.'
        - '``verify`` fails a host with AMD''s GPUs that has no driver, uncorrected RAS or XGMI errors, or no path
          to GPU memory. Follow the finding''s remedy.'
        - '``verify`` warns of firmware, a driver or a container toolkit that lacks NVIDIA''s security fixes. Upgrade
          it, or add ``security_update_due`` to ``verify_ignore``.'
        - '``benchmark`` asks 0.95 of line rate of each rail in place of 0.8, and 0.9 of the fleet''s median. Set
          ``benchmark_min_share=0.8`` and ``benchmark_min_median_share=0`` for the old limits.'
        - '``roce_qos`` is refused on NICs other than NVIDIA''s and Broadcom''s, and ``roce_firmware`` on NICs other
          than NVIDIA''s. Unset them for those hosts.'
        - Tasks have new names, remedies have new wording, and private modules have other options. Update any ``--start-at-task``,
          and any script that reads the console.
      major_changes:
        - A host keeps its DOCA release and its NVIDIA driver, and a host with NVIDIA's GPUs is not rebooted.
        - A host with AMD's GPUs is drained and rebooted if it has no driver, or if its driver has no peer memory
          beside OFED, because AMD's driver is then installed or rebuilt. ``amd_driver_source=existing`` prevents
          both. Where DMA-BUF is the only path, nccl.conf and rccl.conf get ``NCCL_DMABUF_ENABLE=1``.
        - A host is drained, or deferred while it is busy, if ACS redirect is on and can be turned off at no cost
          in isolation. Set ``host_tuning_acs=false`` to keep ACS as it is.
        - A host is drained or deferred if it has ``roce_qos``, node descriptions, or ``podman`` in ``rdma_containers``,
          because their units are new or changed and systemd must be reloaded.
        - The role ``rdma_fabric`` now runs ``host_tuning``, because a host with too little locked memory fails. A
          host without those limits gets them, with a reload of systemd for which it is drained or deferred if busy.
        - The kernel is held where the collection installed DOCA-OFED. On EL that installs dnf's versionlock plugin.
          Set ``rdma_kernel_hold=false`` to keep getting kernels with routine updates.
        - DOCA's repository no longer offers ``mlnx-fw-updater``, which flashes the NICs, and nvlsm is locked at
          its present version.
        - An idle host gets the self-test once, and ``/usr/local/bin/gpufabric`` is replaced where it is installed.
        - nccl.conf gets ``NCCL_SOCKET_IFNAME`` if NCCL would start on an interface that other hosts cannot reach.
          With ``rdma_libraries``, UCX, NVSHMEM and Mooncake are told the InfiniBand partition.
        - The kernel's neighbour table is enlarged if the RoCE rails can have more than 512 neighbours.
      security_fixes:
        - Release 0.2.0 could copy a mirror's password to ``/var/backups/gpufabric/etc/apt/auth.conf.d/``, and wrote
          a token in ``fabric_network_url`` to plan.json. Delete those copies, and change a secret that others could
          read. Tokens and vaulted values now stay out of logs, plans, reports and backups.
      minor_changes:
        - The playbook ``accept`` tests a new cluster, and writes a page to sign and a list of its parts.
        - The playbook ``air_gap`` lists what to mirror, and ``bug_report`` collects what a bug report needs.
        - The role ``amd_driver`` installs AMD's driver, and ``roce_qos`` works on Broadcom's NICs.
        - The role ``container_toolkit`` installs NVIDIA's container toolkit, and one flag gives a Docker or Podman
          container the rails.
        - The role ``nic_firmware`` updates NIC firmware, and ``rdma_expected_firmware`` fails a card with older
          firmware.
        - The role ``sriov`` makes virtual functions.
        - '``fabric_network_scheme`` gives the rails their addresses, and ``rdma_rail_names`` the same names on
          every host. ``gpufabric apply`` does both on a stateless node.'
        - '``benchmark`` names the host or the switch that slows NCCL down, and can take nccl-tests from a container
          image.'
        - '``verify`` checks everything that a job opens, and lists what it could not check. ``verify_strict`` fails
          on that and on warnings, and ``verify_links`` reads bit errors and optical modules.'
        - '``site`` reads all hosts first, and only those with pending changes enter the rolling update. Only one
          run at a time can change a host.'
        - A DOCA release that is not known to compile gets a trial build, and a first install that fails is undone.
        - '``rdma_kernel_upgrade=latest`` rolls out the newest kernel. A bare host with a newer kernel waiting is
          built for that kernel.'
        - '``ofed_extra_packages``, ``nvidia_driver_extra_packages`` and ``nvidia_driver_options`` add packages
          and module options.'
        - '``nvidia_driver_imex_group`` sets up NVLink racks. ``site`` and ``verify`` write ``gres.conf`` and node
          lines for Slurm.'
        - Mirrors can have any layout that apt or dnf accepts, and a private CA.
        - '``ofed_source=inbox`` and ``nvidia_driver_source=distribution`` work on any host with apt or dnf. Driver
          branch 620 is supported.'
      bugfixes:
        - '``remove`` uninstalls only what the collection installed, copies edited files first, and never acts without
          its confirmation.'
        - A host counts as busy while a VM, a job in a chroot or a Docker container has a GPU.
        - A downgrade of DOCA moves all of its packages. After a power cut in an upgrade, one run reaches either
          version.
        - A driver upgrade across Ubuntu's change of package names at branch 590 removes the packages with the old
          names.
        - The canary is a host that changed and then passed.
        - A host that is lost in the middle of a task is reported as unreachable, also without pipelining.
        - A failed self-test stands until one passes, and a flapping link fails without the timer.
        - Healthy hosts with XDR cards, MIG, rails in a VRF or a display card no longer fail.
        - A waiver for one port covers that port alone.
        - A failure's summary has the failing program's own line and the command to type next.
        - '``diagnose_nccl_log`` reports every job that died, and the filters refuse wrapped lines.'
        - Jobs can read the directories that the ``gpufabric`` command makes, whatever its umask.
    release_date: '2026-12-31'
