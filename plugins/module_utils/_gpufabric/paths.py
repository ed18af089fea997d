"""The paths that code on a host reads. managed_files.py has every file that the collection writes."""

MARKER = "Managed by gpufabric.rdma"

NCCL_CONF = "/etc/nccl.conf"
RCCL_CONF = "/etc/rccl.conf"
STATE = "/var/lib/gpufabric"
RAIL_RECORD = f"{STATE}/rails.json"
HARDWARE_RECORD = f"{STATE}/hardware.json"
COUNTER_RECORD = f"{STATE}/counters.json"
SELFTEST_RECORD = f"{STATE}/selftest.json"
OFED_RECORD = f"{STATE}/ofed.json"
DRIVER_RECORD = f"{STATE}/nvidia_driver.json"
OFED_EARLIER = f"{STATE}/ofed-earlier.json"
DRIVER_EARLIER = f"{STATE}/nvidia_driver-earlier.json"
AMD_RECORD = f"{STATE}/amd_driver.json"
AMD_EARLIER = f"{STATE}/amd_driver-earlier.json"
EARLIER_VERSIONS = (OFED_EARLIER, DRIVER_EARLIER, AMD_EARLIER)
KERNEL_UPGRADE = f"{STATE}/kernel-upgrade.json"
PACKAGE_RECORD = f"{STATE}/packages.json"
PACKAGES_BEFORE = f"{STATE}/packages-before.json"
REPLACED_RECORD = f"{STATE}/replaced.json"
DRAIN_RECORD = f"{STATE}/drain.json"
NETWORK_RECORD = f"{STATE}/network.json"
NETWORK_APPLIED = f"{STATE}/network-applied.json"
RAIL_NUMBERS = f"{STATE}/rail-numbers.json"
FIRMWARE_RECORD = f"{STATE}/firmware.json"
SRIOV_RECORD = f"{STATE}/sriov.json"
TOOLKIT_RECORD = f"{STATE}/container_toolkit.json"
RUNTIME_RECORDS = {name: f"{STATE}/{name}.json" for name in ("docker", "containerd")}
DHCP_RECORD = f"{STATE}/dhcp.json"
DHCP_APPLIED = f"{STATE}/dhcp-applied.json"
MANAGER_RECORD = f"{STATE}/subnet_manager.json"
MANAGER_APPLIED = f"{STATE}/subnet_manager-applied.json"
RUN_LOCK = "/var/lib/gpufabric.lock"  # beside STATE, as it outlasts a reboot and the removal of that
BACKUPS = "/var/backups/gpufabric"
COMMAND = "/usr/local/bin/gpufabric"
SETTINGS = "/etc/gpufabric/settings.json"
NETWORK_SETTINGS = "/etc/gpufabric/network-settings.json"  # only root reads it, as a URL can hold a token

APT_KEY = "/etc/apt/keyrings/gpufabric-{}.asc"
APT_SOURCE = "/etc/apt/sources.list.d/gpufabric-{}.list"
APT_LOGIN = "/etc/apt/auth.conf.d/gpufabric-{}.conf"
APT_PROXY = "/etc/apt/apt.conf.d/90gpufabric-{}"
APT_CA = "/etc/apt/keyrings/gpufabric-{}-ca.pem"
APT_CA_SETTING = "/etc/apt/apt.conf.d/90gpufabric-{}-ca"
APT_PREFERENCES = "/etc/apt/preferences.d/gpufabric-{}"
DNF_KEY = "/etc/pki/rpm-gpg/RPM-GPG-KEY-gpufabric-{}"
DNF_CA = "/etc/pki/rpm-gpg/gpufabric-{}-ca.pem"
DNF_SOURCE = "/etc/yum.repos.d/gpufabric-{}.repo"
DNF_LOCKS = "/etc/dnf/plugins/versionlock.list"
KERNEL_PIN = APT_PREFERENCES.format("kernel")
KERNEL_LOCK = f"# {MARKER}: the kernel's hold."  # the first line of that block in DNF_LOCKS
DNF_STREAM = "/etc/dnf/modules.d/nvidia-driver.module"

MODPROBE = "/etc/modprobe.d/gpufabric-{}.conf"
IBGDA = MODPROBE.format("ibgda")
DRIVER_OPTIONS = MODPROBE.format("nvidia-options")
IMEX_NODES = "/etc/nvidia-imex/nodes_config.cfg"
RDMA_NAMESPACE = MODPROBE.format("rdma-namespace")
DKMS_STATE = "/var/lib/dkms"
UNIT = "/etc/systemd/system/gpufabric-{}.service"
CHECK_TIMER = "/etc/systemd/system/gpufabric-check.timer"


CONF_KEY = "NCCL_CONF_FILE"  # it names a file whose keys win over those of nccl.conf
FILE_KEYS = ("NCCL_TOPO_FILE", "NCCL_GRAPH_FILE")  # those that name a file for NCCL to read
TOPOLOGY = "/etc/gpufabric/nccl-topology.xml"
LIBRARY_ENVIRONMENT = "/etc/gpufabric/libraries.env"
LIBRARY_PROFILE = "/etc/profile.d/gpufabric.sh"
ENROOT_MOUNTS = "/etc/enroot/mounts.d/90-gpufabric.fstab"
ENROOT_ENVIRONMENT = "/etc/enroot/environ.d/90-gpufabric.env"
PODMAN_ENVIRONMENT = "/etc/containers/containers.conf.d/90-gpufabric.conf"
PODMAN_MEMLOCK = "/etc/containers/containers.conf.d/91-gpufabric-memlock.conf"
CDI_SPEC = "/etc/cdi/gpufabric.yaml"
APPTAINER_COPY = "/etc/gpufabric/apptainer-{}"
# Of each of these files the collection owns only a block.
UCX_CONF = "/etc/ucx/ucx.conf"
PODMAN_MOUNTS = "/etc/containers/mounts.conf"
APPTAINER_CONF = "/etc/apptainer/apptainer.conf"
SHARED = (UCX_CONF, PODMAN_MOUNTS, APPTAINER_CONF)
# The role container_toolkit adds keys or a block to each of these.
DOCKER_CONF = "/etc/docker/daemon.json"
CONTAINERD_CONF = "/etc/containerd/config.toml"
CDI_REFRESH_CONF = "/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env"
RUNTIME_CONFS = (DOCKER_CONF, CONTAINERD_CONF, CDI_REFRESH_CONF)
# These are only read.
PODMAN_DEFAULT_MOUNTS = "/usr/share/containers/mounts.conf"
PROVIDER_FOLDERS = ("/usr/lib/x86_64-linux-gnu/libibverbs", "/usr/lib64/libibverbs")  # of Debian and of EL
DEFAULT_TOPOLOGY = "/var/run/nvidia-topologyd/virtualTopology.xml"

# Glob patterns of what jobs read beside nccl.conf. The probe takes their text.
FOR_JOBS = [
    RCCL_CONF,
    TOPOLOGY,
    LIBRARY_ENVIRONMENT,
    LIBRARY_PROFILE,
    ENROOT_MOUNTS,
    ENROOT_ENVIRONMENT,
    PODMAN_ENVIRONMENT,
    PODMAN_MEMLOCK,
    CDI_SPEC,
    APPTAINER_COPY.format("*"),
    *SHARED,
]
# The probe notes when each of these last changed.
READ_AT_START = (DRIVER_OPTIONS, IMEX_NODES, *RUNTIME_RECORDS.values())
