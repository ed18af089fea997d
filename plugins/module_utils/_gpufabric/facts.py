"""What the probe reads from a host. This is also the layout of the facts in a snapshot.

None means that a value could not be read. Snapshots of 0.1.1 must still open, so a newer key is optional.
"""

from __future__ import annotations

from typing import Optional, TypedDict


class GidEntry(TypedDict):
    index: int
    gid: str
    version: int | None  # of RoCE
    netdev: str | None


class _OptionalRdmaPort(TypedDict, total=False):
    counters: dict[str, int]  # each error counter that can be read
    pkeys: list[int]  # of InfiniBand, up to the last slot that is in use
    traffic_class: int  # that OFED gives all of a RoCE port's traffic, or -1 for none


class RdmaPort(_OptionalRdmaPort):
    number: int
    state: str | None
    physical_state: str | None
    rate: float | None  # in Gb/s
    link_layer: str | None
    netdev: str | None
    netdevs: list[str]
    representor: bool
    gid_slots: int
    gids: list[GidEntry]  # only the slots that are in use
    errors: dict[str, int]  # those of the physical link's counters that are not zero


class _OptionalRdmaDevice(TypedDict, total=False):
    software: bool  # Soft-RoCE, which runs on any NIC
    psid: str  # which firmware images fit its card
    verbs_node: str  # such as uverbs0, which can be another after each boot
    node: str  # what a job finds in /dev/infiniband: open, private or missing


class RdmaDevice(_OptionalRdmaDevice):
    name: str
    pci: str | None
    subfunction: bool
    node_type: str | None
    hca_type: str | None
    firmware: str | None
    guid: str | None
    ports: list[RdmaPort]


class _OptionalNetdev(TypedDict, total=False):
    strict_arp: bool  # whether it leaves requests for another interface's address unanswered
    index: int | None
    link_local: bool  # whether it has an address in 169.254/16
    has_gateway: bool  # whether a route leaves through it to a router
    bond_mode: str  # such as 802.3ad


class Netdev(_OptionalNetdev):
    carrier: bool
    pci: str | None
    addresses: list[str]  # the global ones, each with its prefix length
    kind: str | None  # such as bond, vlan or vrf
    state: str | None
    mtu: int | None
    mac: str | None
    port_name: str | None
    master: str | None
    lowers: list[str]  # the interfaces that it is stacked on
    networks: list[str]  # those that it reaches with no gateway


class PcieLink(TypedDict):
    speed: float  # in GT/s
    width: int


class Ras(TypedDict):
    uncorrected: dict[str, int]  # by part of the GPU, such as umc or xgmi_wafl, each count that is not zero
    unretired_pages: int


_PciIdentity = TypedDict(
    "_PciIdentity", {"vendor": Optional[str], "device": Optional[str], "class": Optional[str], "parents": list[str]}
)


class PciFunction(_PciIdentity, total=False):
    link: PcieLink | None
    max_link: PcieLink | None
    aer: dict[str, int]  # the PCIe error counts that are not zero, by severity
    # Of a bridge.
    subsystem: list[str | None]  # its vendor and device
    acs_redirect: bool | None
    # Of a GPU or a NIC.
    numa_node: int | None
    driver: str | None
    physical_function: str | None
    iommu: str | None
    iommu_group: str
    bar1_mib: int  # of a GPU
    ras: Ras  # of an AMD GPU whose driver counts its errors
    overheated: bool  # a NIC that has reached its critical temperature
    is_dead: bool  # its config space reads all ones
    nvswitch_management: bool | None
    vfs: int  # of a function that offers SR-IOV, how many virtual functions it has
    most_vfs: int
    # Of an RDMA card, where it tells.
    serial: str
    slot: str  # as the chassis labels it


class Gpu(TypedDict):
    pci: str
    model: str
    vendor: str | None
    device: str | None
    numa_node: int | None


class _OptionalGpuHealth(TypedDict, total=False):
    flags: list[str]  # those of nvidia_smi.BAD_FLAGS that are set
    compute_mode: str | None
    power_share: float | None  # its power limit, as a share of the default
    nvlink_speeds: list[float]  # in GB/s, each once
    minor: int | None  # the number of its /dev/nvidiaN
    clique: str | None  # the start of its NVLink cluster's UUID, and its clique's number


class GpuHealth(_OptionalGpuHealth):
    """What nvidia-smi says of one GPU. None stands for what this GPU or driver does not have."""

    name: str
    unreadable: list[str]  # the values in whose place it gave an error
    recovery_action: str | None
    remap_pending: bool | None
    remap_failed: bool | None
    uncorrected_ecc: int | None  # since the driver was loaded
    slowdowns: list[str]  # those that the hardware forces
    fabric: dict[str, str]  # its registration with the NVSwitches, by nvidia-smi's own names
    nvlinks_up: int
    nvlinks_down: int
    mig: bool


class GpuQuery(TypedDict):
    is_installed: bool
    failure: str | None  # why nvidia-smi gave no answer
    gpus: dict[str, GpuHealth]  # by PCI address


class _OptionalXid(TypedDict, total=False):
    fatal: bool  # the line itself says so
    of_switch: bool  # an SXid, from an NVSwitch


class Xid(_OptionalXid):
    slot: str  # a PCI address without the function
    number: int


class Neighbour(TypedDict):
    """The far end of a cable."""

    switch: str  # its GUID or chassis id
    name: str
    port: str


class _OptionalManagerAnswer(TypedDict, total=False):
    was_managed: bool  # none answers, but one has configured the port


class ManagerAnswer(_OptionalManagerAnswer):
    """Of the master subnet manager. Both are None if none answers."""

    guid: str | None
    priority: int | None


class _OptionalNumaNode(TypedDict, total=False):
    memory_mib: int
    held_at_lowest_clock: bool


class NumaNode(_OptionalNumaNode):
    cores: list[list[int]]  # each as the numbers of its threads
    cpus: str | None
    socket: int | None


class OperatingSystem(TypedDict):
    id: str | None
    like: list[str]
    version: str | None
    architecture: str | None
    virtual: bool
    contained: bool  # a container or a chroot
    systemd: bool  # whether it runs


class Kernel(TypedDict):
    running: str | None
    target: str | None  # the one that modules are built for, and that the other facts describe
    installed: list[str]
    headers: bool
    initramfs: str | None


class _OptionalKernelBuild(TypedDict, total=False):
    compiler: str | None


class KernelBuild(_OptionalKernelBuild):
    """For another kernel than the target, the facts that depend on the kernel."""

    kernel: Kernel
    initramfs_stale: bool
    modules: dict[str, InstalledModule]
    peer_memory: PeerMemory
    dkms: list[DkmsTree]


class _OptionalNextKernel(TypedDict, total=False):
    build: KernelBuild  # unless it is the target


class NextKernel(_OptionalNextKernel):
    release: str
    guessed: bool  # no boot loader's configuration names it
    modules: list[str]  # those of the stack that it has


class _OptionalBoot(TypedDict, total=False):
    time: int
    lockdown: bool  # whether the kernel refuses writes to PCI configuration space


class Boot(_OptionalBoot):
    id: str | None
    changed_since_boot: bool
    initramfs_stale: bool
    loader: list[str]  # the boot loader's configuration files
    passthrough_configured: bool
    passthrough_active: bool
    secure_boot: bool
    dkms_key_enrolled: bool


class _OptionalLoadedModule(TypedDict, total=False):
    uses_rdma: bool  # of amdgpu: whether it holds a module of the RDMA stack


class LoadedModule(_OptionalLoadedModule):
    version: str | None
    srcversion: str | None


class InstalledModule(TypedDict):
    path: str
    modprobe_name: str
    depends: list[str]
    version: str | None
    srcversion: str | None
    license: str | None


class Modules(TypedDict):
    loaded: dict[str, LoadedModule]
    installed: dict[str, InstalledModule]


class _OptionalPeerMemory(TypedDict, total=False):
    ofed_is_newer: bool  # than nvidia_peermem; read only where that module's checksum cannot be


class PeerMemory(_OptionalPeerMemory):
    offered: bool  # whether the RDMA stack has the peer-memory API
    exported_checksum: str | None
    imported_checksum: str | None  # what nvidia_peermem, or else amdgpu, was built against
    default_tree_kernel: str | None


class _OptionalDkmsTree(TypedDict, total=False):
    built_at: float  # of one that is installed


class DkmsTree(_OptionalDkmsTree):
    name: str
    version: str
    installed: bool
    error: str | None  # the first one of a failed build
    log: str | None
    failed_kernel: str | None


class Ofed(TypedDict):
    present: bool
    version: str | None
    legacy: bool  # MLNX_OFED, which came before DOCA-OFED


class _OptionalOfedDependents(TypedDict, total=False):
    # DOCA has a package for each of these. An entry is a mount point, a device, a file or a module.
    nfs: list[str]
    nvme: list[str]


class OfedDependents(_OptionalOfedDependents):
    modules: list[str]
    mounts: list[str]  # of other file systems than NFS


class Driver(TypedDict):
    loaded_version: str | None
    installed_version: str | None
    open: bool | None
    loaded_open: bool | None
    runfile: bool


class _OptionalService(TypedDict, total=False):
    started_at: float  # of one that is active


class Service(_OptionalService):
    enabled: bool
    active: bool


class _OptionalFile(TypedDict, total=False):
    text: str | None  # only of the files that a plan has to read
    is_link: bool  # a symbolic link; the other keys describe its target
    has_password: bool
    changed_at: float  # of a file that a service or the driver reads only when it starts


class File(_OptionalFile):
    sha256: str | None
    mode: str | None
    ours: bool  # whether it holds our marker


class EnvironmentVariable(TypedDict):
    path: str
    key: str
    value: str


class _OptionalContainerRuntime(TypedDict, total=False):
    version: str  # of its package
    memlock: str  # the default limit of its containers in bytes, or unlimited; absent where the caller's limit counts
    limit_files: list[str]  # of Podman: those of someone else that set `default_ulimits`
    flags: list[str]  # of Docker: the names of the options on its command line, which daemon.json must not repeat
    has_cdi: bool | None  # of Docker: what daemon.json says


class ContainerRuntime(_OptionalContainerRuntime):
    """What its host-wide configuration does."""

    mounts: list[str]  # those of nccl.conf and rccl.conf that it names
    environment_files: list[str]  # of Podman: those of someone else that set `env`


class ContainerToolkit(TypedDict):
    """What NVIDIA's toolkit gives containers their GPUs with."""

    programs: list[str]
    has_cdi_spec: bool


class _OptionalMemlock(TypedDict, total=False):
    units: dict[str, str]  # by service that starts jobs, the limit that its own unit sets
    inheriting: list[str]  # those services that are installed and set none
    login: str  # what `ulimit -l` says in a real login shell: KiB, or unlimited
    pam_exceptions: bool  # whether some users or groups have a limit of their own


class Memlock(_OptionalMemlock):
    pam: str | None
    systemd: str | None


class _OptionalSigningKeys(TypedDict, total=False):
    certificate: str | None  # the one that goes with the key that DKMS signs with
    configured: bool  # whether the operator has named a key or a certificate to DKMS


class SigningKeys(_OptionalSigningKeys):
    generated: list[str]  # by DKMS
    own: list[str]  # the operator's


class Process(TypedDict):
    pid: int
    name: str
    uses: str | None


class PortQos(TypedDict):
    """What `mlnx_qos` shows."""

    trust: str
    pfc: list[int]  # the lossless priorities
    priorities: dict[str, int]  # by DSCP


class _OptionalQos(PortQos, total=False):
    can_set_ecn: bool  # of a Broadcom port: whether its driver has configfs


class Qos(_OptionalQos):
    ecn: list[int]  # the priorities that have it
    cnp_dscp: int | None


class FirmwareValue(TypedDict, total=False):
    default: str
    current: str
    next_boot: str
    new: str


class Firmware(TypedDict):
    tool: str | None
    cards: dict[str, dict[str, FirmwareValue]]  # by PCI address, then by setting


class OpticalModule(TypedDict):
    vendor: str | None
    part_number: str | None
    serial: str | None
    firmware: str | None


class ModuleReading(TypedDict):
    name: str
    unit: str
    values: list[float]  # one for each lane, or one for the module
    # The module's own limits.
    low: float | None
    high: float | None


class LinkHealth(TypedDict):
    raw_ber: float | None  # the bit error rate before FEC
    effective_ber: float | None  # and after it
    uncorrected: float | None  # the count of errors that FEC could not correct
    module: OpticalModule | None  # or the cable's end
    readings: list[ModuleReading]
    faults: list[str]  # the module's flags that are set
    advice: str | None  # of the card's firmware, if it sees a problem


class GpuIdentity(TypedDict):
    serial: str | None
    part_number: str | None
    firmware: str | None
    position: str | None  # its number on the baseboard


class Inspection(TypedDict):
    links: dict[str, LinkHealth]  # by port
    unread_links: dict[str, str]  # by port, why
    stored_firmware: dict[str, str]  # by PCI address, the version on the card's flash
    gpus: dict[str, GpuIdentity]  # by PCI address


class Libraries(TypedDict):
    """What a process finds when it loads the libraries that NCCL loads."""

    missing: list[str]
    unopened: dict[str, str]  # by RDMA device, why libibverbs cannot open it


class JobNeeds(TypedDict, total=False):
    """What a job opens, apart from its settings. A key is absent where it could not be read."""

    libraries: Libraries  # of a live host
    providers: list[str]  # of libibverbs, such as mlx5
    vendor_providers: dict[str, str]  # by name, the library of a provider that container images lack
    driver_in_container: bool  # as under NVIDIA's GPU operator, so that the host has no libcuda of its own
    shared_memory_mib: int
    blocked_modules: dict[str, str]  # by module of the GPU's driver, the file that keeps it from loading
    excluded_gpus: list[str]
    imex_channels: int  # absent where a scheduler makes one for each job
    memory_peers: list[str]  # the peer-memory clients that sysfs shows, such as nv_mem or amdkfd
    # Of a host with AMD's GPUs.
    has_peer_memory_symbol: bool
    has_p2p_dmabuf: bool
    has_kfd: bool
    hip_library: str  # its path
    missing_kernel_options: list[str]


class Tuning(TypedDict):
    sysctls: dict[str, int]  # those that the kernel has, of the ones that host_tuning can set
    governors: list[str]  # those in use, each once
    available_governors: list[str]


class ReadFailures(TypedDict, total=False):
    """Why some facts are empty though the host has more to tell."""

    packages: str
    addresses: str
    modules: str
    xids: str


class _OptionalFacts(TypedDict, total=False):
    read_failures: ReadFailures
    next_kernel: NextKernel  # of a host that boots from its own disk
    kernel_compiler: str | None  # such as gcc-12, where the target kernel names one
    has_update_initramfs: bool
    package_remnants: dict[str, str]  # by name, what an install that was cut short left, and that blocks the next
    dpkg_running: bool
    builder_has_amd_gpus: bool  # of an image that is built in a VM
    image_builder: str  # of an image: container, vm or metal
    apt_sources: dict[str, list[str]]  # by the hash of its address and suite, the files that name a repository
    kernel_on_offer: str | None  # of a host whose kernel is held: the newest that its package lists know
    nccl_backup: str  # the path of the file that the managed one replaced; `files` has its text
    rccl_backup: str
    rocm_version: str
    library_environment: list[EnvironmentVariable]  # as nccl_environment, for UCX, NVSHMEM and Mooncake
    cuda_environment: list[EnvironmentVariable]
    asked_login_shell: bool  # whether these variables come from a real shell, and not from reading its files
    job_needs: JobNeeds
    tuning: Tuning
    isolates_devices: bool  # whether the host has a virtual function, or a device that is bound to VFIO
    has_rdma_cm: bool  # whether /dev/infiniband has that node
    container_toolkit: ContainerToolkit
    container_runtimes: dict[str, ContainerRuntime]  # those that are installed
    driver_parameters: dict[str, str]  # those of the running driver, without NVreg_
    driver_registry: dict[str, str]  # by each file of someone else that sets NVreg_RegistryDwords, the value
    memory_mib: int | None
    uptime: float | None  # in seconds
    nccl_topology_files: list[str]  # those that exist, of NCCL's default and those that NCCL_TOPO_FILE names
    node_descriptions: dict[str, str]  # by InfiniBand device
    # Of a live host.
    neighbours: dict[str, Neighbour]  # by InfiniBand port, or by Ethernet interface
    subnet_managers: dict[str, ManagerAnswer]  # by each InfiniBand port that can ask
    # Of a live host on which NVIDIA's driver is loaded.
    gpu_query: GpuQuery
    xids: list[Xid]  # each once
    foreseen_ports: list[str]  # in a plan only: the ports whose GID tables are expected, and were not read
    # Slow to read, and so only on request.
    qos: dict[str, Qos]
    firmware: Firmware
    inspection: Inspection


class Facts(_OptionalFacts):
    schema: int
    hostname: str | None
    devices: list[RdmaDevice]
    exclusive_namespaces: bool
    netdevs: dict[str, Netdev]
    default_route: list[str]
    connection: list[str]  # the interfaces that carry the probe's SSH session
    netplan: bool
    gpus: list[Gpu]
    pci: dict[str, PciFunction]
    numa_nodes: dict[str, NumaNode]
    os: OperatingSystem
    kernel: Kernel
    boot: Boot
    modules: Modules
    peer_memory: PeerMemory
    dkms: list[DkmsTree]
    ofed: Ofed
    ofed_dependents: OfedDependents
    driver: Driver
    packages: dict[str, str]  # the versions of those that concern the stack
    half_installed: list[str]
    dpkg_interrupted: bool
    services: dict[str, Service]
    files: dict[str, File]  # those that match managed_files.PATTERNS, and those that were asked for
    directories: list[str]
    nccl_environment: list[EnvironmentVariable]
    memlock: Memlock
    signing_keys: SigningKeys
    free_mib: dict[str, int]
    processes: list[Process]
    slurm_jobs: list[str]
