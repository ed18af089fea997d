---
# What each role's README and argument spec say beyond its variables and tasks. Links start from the role's folder.
rdma:
  summary: Shared variables, tasks and handlers
  purpose: >-
    The other roles import this one. Run alone, it checks the variables, and gives the play a `reboot node` handler
    that reboots only an idle host.
  example: |
    - name: Check the variables
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        rdma_drain: slurm
      roles:
        - gpufabric.rdma.rdma
  result: >-
    None. It fails on a bad variable.

ofed:
  summary: Install DOCA-OFED or the distribution's RDMA stack
  purpose: >-
    The role also installs the kernel's headers, and asks for the reboot that a new OFED needs. That reboot comes with
    the play's handlers, or earlier in the peermem role. An OFED that someone else installed is left as it is. See
    [what gets installed](../../docs/what-gets-installed.md).
  example: |
    - name: Install DOCA-OFED
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        ofed_mirror: https://mirror.example.org/doca
      roles:
        - gpufabric.rdma.ofed

nvidia_driver:
  summary: Install and lock the NVIDIA driver
  purpose: >-
    The role blocks nouveau, and adds fabric manager, nvlsm and IMEX where the hardware needs them. For
    nvidia_peermem, OFED must be installed first. A driver that someone else installed is left as it is.
  example: |
    - name: Install the driver on hosts that have OFED
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        nvidia_driver_version: "580.178.04"
      roles:
        - gpufabric.rdma.nvidia_driver

amd_driver:
  summary: Install and lock AMD's GPU driver
  purpose: >-
    The role installs amdgpu-dkms, and lets every user open `/dev/kfd`. For peer memory, OFED must be installed first.
    A driver that someone else installed keeps its version, and is rebuilt if it has no peer memory. The role has
    never been run on a real AMD GPU. See [AMD's GPUs](../../docs/amd.md).
  example: |
    - name: Install AMD's driver on hosts that have their RDMA stack
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        amd_driver_version: "30.20.1"
      roles:
        - gpufabric.rdma.amd_driver

host_tuning:
  summary: Tune locked memory, ACS, the IOMMU and IBGDA
  purpose: >-
    Locked memory, ACS and the neighbour table's size are set by default, where a host needs it. IOMMU passthrough and
    `rdma_ibgda` need a reboot, which comes with the play's handlers, or earlier in the peermem role.
  example: |
    - name: Tune the hosts
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        host_tuning_iommu_passthrough: true
      roles:
        - gpufabric.rdma.host_tuning

rdma_kernel:
  summary: Hold the kernel, or upgrade it
  purpose: >-
    By default it holds the kernel where this collection installed DOCA-OFED. An upgrade installs the kernel, builds
    OFED and the driver for it, checks the modules and reboots. See [kernels](../../docs/kernels.md).
  example: |
    - name: Keep routine updates from bringing a new kernel
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        rdma_kernel_hold: true
      roles:
        - gpufabric.rdma.rdma_kernel

nic_firmware:
  summary: Burn the firmware images that the operator names
  purpose: >-
    The role burns each image to the NVIDIA cards that have its PSID, and leaves the reboot to the play's handlers or
    to the peermem role. It has never been run on a real card. See [Firmware](../../docs/firmware.md).
  example: |
    - name: Update the NICs' firmware
      hosts: gpu_nodes
      gather_facts: false
      become: true
      serial: 1
      any_errors_fatal: true
      vars:
        nic_firmware_images:
          - src: firmware/fw-ConnectX7.bin.zip
            sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
      roles:
        - gpufabric.rdma.nic_firmware

peermem:
  summary: Load nvidia_peermem, or check what DMA-BUF needs
  purpose: >-
    The role rebuilds a module that was built before OFED, retires nv_peer_mem, and keeps the module loaded at boot.
    It takes a reboot that an earlier role requires, and runs none of the play's handlers.
  example: |
    - name: Load nvidia_peermem on hosts that have OFED and a driver
      hosts: gpu_nodes
      gather_facts: false
      become: true
      roles:
        - gpufabric.rdma.peermem

container_toolkit:
  summary: Install NVIDIA's container toolkit, and configure the runtimes
  purpose: >-
    The role installs the toolkit only on request. It gives Docker and containerd NVIDIA's runtime, and a Docker that
    is in `rdma_containers` CDI and unlimited locked memory. See [running a job](../../docs/running-a-job.md).
  example: |
    - name: Let containers use the GPUs
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        container_toolkit_install: true
      roles:
        - gpufabric.rdma.container_toolkit

fabric_network:
  summary: Give the rails their names, addresses and routes
  purpose: >-
    A rail is a NIC port that carries the GPUs' traffic. The role writes for netplan, systemd-networkd or
    NetworkManager, and touches only the rails that change. See [RoCE fabrics](../../docs/roce.md).
  example: |
    - name: Address one rail
      hosts: gpu01
      gather_facts: false
      become: true
      vars:
        fabric_network_rails:
          - {interface: fabric0, address: 192.0.2.10/24}
      roles:
        - gpufabric.rdma.fabric_network

sriov:
  summary: Give each rail SR-IOV virtual functions
  purpose: >-
    The role sets the firmware, makes the virtual functions (VFs) now and at each boot, and sets the RDMA namespace
    mode. A VF that a pod or a VM uses makes the host busy. See [SR-IOV](../../docs/sriov.md).
  example: |
    - name: Give each rail eight VFs
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        sriov_vfs: 8
      roles:
        - gpufabric.rdma.sriov

roce:
  summary: Set QoS and firmware on NVIDIA RoCE rails
  purpose: >-
    The switches must agree, so nothing is set unless you ask. See [RoCE fabrics](../../docs/roce.md).
  example: |
    - name: Make RoCE lossless
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        roce_qos: true
      roles:
        - gpufabric.rdma.roce

nccl:
  summary: Write nccl.conf from the host's own hardware
  purpose: >-
    Keys that the collection does not own are kept. The file has no template, because the `gpufabric` command must
    write the same bytes at boot without Jinja; add keys with `nccl_settings`. See [ports and
    GIDs](../../docs/ports-and-gids.md). On request it gives the same plan to [other libraries and to
    containers](../../docs/jobs.md).
  example: |
    - name: Write nccl.conf
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        nccl_settings: {NCCL_SOCKET_IFNAME: eth0}
      roles:
        - gpufabric.rdma.nccl

host_command:
  summary: Install the gpufabric command, and run it at boot
  purpose: >-
    The command checks the host and writes its nccl.conf without Ansible. See [the command](../../docs/command.md).
  example: |
    - name: Install the command, for a health check
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        host_command_at_boot: false
      roles:
        - gpufabric.rdma.host_command

verify:
  summary: Check the host and write its report
  purpose: >-
    The role changes nothing. An error fails the host, after report.json is written. See the
    [findings](../../docs/findings.md).
  example: |
    - name: Verify the hosts
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        rdma_expected_rails: 8
      roles:
        - gpufabric.rdma.verify
  result: >-
    `verify_result` has [`changed`, `deferred`, `reboot_owed` and `ports`](../../docs/own-plays.md#results), and also
    `passed` and `findings`. These are the host's own, before it is compared with its peers.

rdma_fabric:
  allow_duplicates: true
  summary: The RDMA half of the chain, in stages
  purpose: >-
    Run it with `rdma_stage=ofed`, then any driver role, then with `rdma_stage=peermem`. That second stage first runs
    the play's pending handlers. It writes the files of the ofed, host_tuning, peermem and nccl roles.
  example: |
    - name: Provision in stages
      hosts: gpu_nodes
      gather_facts: false
      become: true
      roles:
        - role: gpufabric.rdma.rdma_fabric
          rdma_stage: ofed
        - role: gpufabric.rdma.nvidia_driver
        - role: gpufabric.rdma.rdma_fabric
          rdma_stage: peermem

rdma_remove:
  summary: Remove what the collection installed and wrote
  purpose: >-
    The `remove` playbook runs it a batch at a time. It touches the files of every other role. See
    [removing](../../docs/remove.md).
  example: |
    - name: Remove the stack
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        rdma_remove_confirm: true
      roles:
        - gpufabric.rdma.rdma_remove

benchmark:
  summary: Prove that data moves on every rail
  purpose: >-
    The role pings, runs ib_write_bw and, if present, nccl-tests. A busy host is left out. See
    [benchmark](../../docs/benchmark.md).
  example: |
    - name: Measure the rails
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        benchmark_seconds: 5
      roles:
        - gpufabric.rdma.benchmark
  result: >-
    `benchmark_result` has [`changed`, `deferred`, `reboot_owed` and `ports`](../../docs/own-plays.md#results), and
    also `passed`.

kubelet_topology:
  summary: Have the kubelet keep a pod's CPUs, GPUs and NICs on one NUMA node
  purpose: >-
    The role keeps the kubelet's other settings, and puts the old ones back if it does not come up. See
    [Kubernetes](../../docs/kubernetes.md).
  example: |
    - name: Align the kubelet
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        kubelet_topology_policy: restricted
      roles:
        - gpufabric.rdma.kubelet_topology
  files:
    - /var/lib/kubelet/config.yaml
    - /var/lib/kubelet/cpu_manager_state
    - /var/lib/kubelet/memory_manager_state

kubernetes_fabric:
  summary: Write the manifests that hand the rails to pods
  purpose: >-
    The role changes the cluster only on request. See [Kubernetes](../../docs/kubernetes.md).
  example: |
    - name: Write the manifests
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        kubernetes_fabric_namespace: training
      roles:
        - gpufabric.rdma.kubernetes_fabric
  result: >-
    `kubernetes_fabric_result` has `changed` (whether the cluster was), `ports` and `directory`, where the manifests
    are.

switch_fabric:
  summary: Write the configuration of a BGP-EVPN fabric's switches
  purpose: >-
    The role connects to no switch. QoS and MTU come from the `roce_` variables and `fabric_network_mtu`, as on the
    hosts. See [switches](../../docs/switches.md).
  example: |
    - name: Write the configuration of a fabric of two switches
      hosts: localhost
      gather_facts: false
      vars:
        switch_fabric_spines: [{name: spine1, id: 1}]
        switch_fabric_leaves: [{name: leaf1, id: 1, host_ports: 1-8}]
        switch_fabric_links: [{leaf: leaf1, leaf_port: 32, spine: spine1, spine_port: 1}]
        switch_fabric_vlans: [111]
      roles:
        - gpufabric.rdma.switch_fabric
  result: >-
    `switch_fabric_plan.switches` has each switch's numbers, by its name.

fabric_dhcp:
  summary: Serve DHCP on the fabric's VLANs
  purpose: >-
    The role makes an active-backup bond and its VLANs with systemd-networkd, and runs dnsmasq on those alone. See
    [switches](../../docs/switches.md).
  example: |
    - name: Set up the service node
      hosts: service01
      gather_facts: false
      become: true
      vars:
        fabric_dhcp_interfaces: [ens1f0, ens1f1]
        fabric_dhcp_vlans: [111, 112]
      roles:
        - gpufabric.rdma.fabric_dhcp

cabling:
  summary: Let a host and its switches name each other
  purpose: >-
    The role sets InfiniBand's node descriptions, and installs lldpd on request. `verify` then names miscabled rails.
    See [InfiniBand and cabling](../../docs/infiniband.md).
  example: |
    - name: Let RoCE rails learn their switches
      hosts: gpu_nodes
      gather_facts: false
      become: true
      vars:
        cabling_lldp: true
      roles:
        - gpufabric.rdma.cabling

subnet_manager:
  summary: Run OpenSM, as a master and standbys, with partitions
  purpose: >-
    Run it on every host of the fabric: it reads their GUIDs, changes the managers one at a time, and reads the
    partitions back from each rail. See [InfiniBand and cabling](../../docs/infiniband.md).
  example: |
    - name: Manage the fabric
      hosts: gpu_nodes:subnet_managers
      gather_facts: false
      become: true
      vars:
        subnet_manager_partitions:
          - {name: training, pkey: 0x10, group: gpu_nodes}
      roles:
        - gpufabric.rdma.subnet_manager
