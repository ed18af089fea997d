"""A row for each file that the collection writes on a host.

The probe hashes these files, planners ask for them, the module rdma_files writes them, and each role's README lists
its own. A row takes its path from paths.py where code on the host reads the file too.
"""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import NamedTuple

from . import paths

# A task may write or delete only some groups, as when a repository has to come before its packages.
RECORDS, REPOSITORIES, LOCKS, CONFIGURATION = GROUPS = ("records", "repositories", "locks", "configuration")


class ManagedFile(NamedTuple):
    path: str  # a `*` stands for a name that the planner gives
    role: str
    template: str | None = None  # None if Python makes the text, or if the planner chooses among templates
    group: str = CONFIGURATION
    mode: str = "0644"
    is_secret: bool = False  # whether its template may use the mirror's login or the proxy
    follows_link: bool = False  # whether a symbolic link in its place stays, and has its target written
    is_read_by_systemd: bool = False  # only for a file outside /etc/systemd/system
    validate: str | None = None  # a command that must accept the new file, whose path replaces `%s`

    def named(self, name: str, template: str | None = None) -> ManagedFile:
        return self._replace(path=self.path.replace("*", name), template=template or self.template)


def _record(path: str, role: str) -> ManagedFile:
    return ManagedFile(path, role, group=RECORDS)


def _unit(name: str, role: str) -> ManagedFile:
    return ManagedFile(paths.UNIT.format(name), role, f"gpufabric-{name}.service.j2")


def _override(service: str, role: str, template: str) -> ManagedFile:
    return ManagedFile(f"/etc/systemd/system/{service}.service.d/gpufabric.conf", role, template)


def _apt_repository(name: str, role: str) -> list[ManagedFile]:
    return [
        ManagedFile(paths.APT_KEY.format(name), role, None, REPOSITORIES),
        ManagedFile(paths.APT_SOURCE.format(name), role, f"{name}.list.j2", REPOSITORIES),
        ManagedFile(paths.APT_PREFERENCES.format(name), role, f"{name}.pref.j2", REPOSITORIES),
        ManagedFile(paths.APT_LOGIN.format(name), role, f"{name}-auth.conf.j2", REPOSITORIES, "0600", is_secret=True),
        ManagedFile(paths.APT_PROXY.format(name), role, f"{name}-proxy.conf.j2", REPOSITORIES, is_secret=True),
        ManagedFile(paths.APT_CA.format(name), role, None, REPOSITORIES),
        ManagedFile(paths.APT_CA_SETTING.format(name), role, None, REPOSITORIES),
    ]


def _dnf_repository(name: str, role: str) -> list[ManagedFile]:
    return [
        ManagedFile(paths.DNF_KEY.format(name), role, None, REPOSITORIES),
        ManagedFile(paths.DNF_CA.format(name), role, None, REPOSITORIES),
        ManagedFile(paths.DNF_SOURCE.format(name), role, f"{name}.repo.j2", REPOSITORIES, is_secret=True),
    ]


AFTER_OFED = {
    tree: ManagedFile(f"/etc/dkms/{tree}.conf", "ofed", "dkms-after-ofed.conf.j2")
    for tree in ("iser", "isert", "srp", "mlnx-nfsrdma", "mlnx-nvme")
}

DRIVER_LOCK = ManagedFile(paths.DNF_LOCKS, "nvidia_driver", "versionlock.list.j2", LOCKS, follows_link=True)
DRIVER_STREAM = ManagedFile(paths.DNF_STREAM, "nvidia_driver", "nvidia-driver.module.j2", LOCKS, follows_link=True)
NOUVEAU = ManagedFile(paths.MODPROBE.format("nouveau"), "nvidia_driver", "nouveau.conf.j2")
DRACUT = ManagedFile("/etc/dracut.conf.d/gpufabric.conf", "nvidia_driver", "dracut.conf.j2")
PERSISTENCED = _override("nvidia-persistenced", "nvidia_driver", "nvidia-persistenced.conf.j2")
NVLSM = ManagedFile("/etc/modules-load.d/gpufabric-nvlsm.conf", "nvidia_driver", "nvlsm.conf.j2")
DRIVER_OPTIONS = ManagedFile(paths.DRIVER_OPTIONS, "nvidia_driver", "nvidia-options.conf.j2")
IMEX_NODES = ManagedFile(paths.IMEX_NODES, "nvidia_driver")

AMD_LOCK = ManagedFile(paths.DNF_LOCKS, "amd_driver", "amdgpu-versionlock.list.j2", LOCKS, follows_link=True)
AMD_ACCESS = ManagedFile("/etc/udev/rules.d/70-gpufabric-amdgpu.rules", "amd_driver", "amdgpu-access.rules.j2")

PAM_LIMITS = ManagedFile("/etc/security/limits.d/90-gpufabric.conf", "host_tuning", "memlock-pam.conf.j2")
SYSTEMD_LIMITS = [
    ManagedFile(path, "host_tuning", "memlock-systemd.conf.j2", is_read_by_systemd=True)
    for path in ("/etc/systemd/system.conf.d/90-gpufabric.conf", "/etc/systemd/user.conf.d/90-gpufabric.conf")
]
GRUB_DEFAULTS = ManagedFile("/etc/default/grub.d/gpufabric.cfg", "host_tuning", "grub.cfg.j2")
IBGDA = ManagedFile(paths.IBGDA, "host_tuning", "ibgda.conf.j2")
ACS_UNIT = _unit("acs", "host_tuning")
SYSCTLS = ManagedFile("/etc/sysctl.d/90-gpufabric-tuning.conf", "host_tuning", "tuning.conf.j2")
GOVERNOR_UNIT = _unit("governor", "host_tuning")

KERNEL_PIN = ManagedFile(paths.KERNEL_PIN, "rdma_kernel", "kernel.pref.j2", LOCKS)
KERNEL_LOCK = ManagedFile(paths.DNF_LOCKS, "rdma_kernel", "kernel-versionlock.list.j2", LOCKS, follows_link=True)

# It is named after the driver's DKMS tree, which differs by distribution.
DRIVER_AFTER_OFED = ManagedFile("/etc/dkms/*.conf", "peermem", "dkms-order.conf.j2")
AFTER_DRIVER = {tree: DRIVER_AFTER_OFED.named(tree, "dkms-after-driver.conf.j2") for tree in ("gdrdrv", "nvidia-fs")}
PEERMEM_AT_BOOT = ManagedFile("/etc/modules-load.d/gpufabric-peermem.conf", "peermem", "peermem.conf.j2")
PEERMEM_AFTER_OPENIBD = _override("openibd", "peermem", "openibd.conf.j2")
NV_PEER_MEM = ManagedFile(paths.MODPROBE.format("nv_peer_mem"), "peermem", "nv_peer_mem.conf.j2")

NETPLAN = ManagedFile("/etc/netplan/90-gpufabric.yaml", "fabric_network", "netplan.yaml.j2", mode="0600")
NETWORKD = ManagedFile("/etc/systemd/network/05-gpufabric-*", "fabric_network")
NETWORKMANAGER = ManagedFile(
    "/etc/NetworkManager/system-connections/gpufabric-*.nmconnection", "fabric_network", mode="0600"
)
ARP_SETTINGS = ManagedFile("/etc/sysctl.d/90-gpufabric-rails.conf", "fabric_network", "arp.conf.j2")
# These three have no templates, because the gpufabric command writes them too.
NAMING_RULE = ManagedFile("/etc/udev/rules.d/70-gpufabric-rail-names.rules", "fabric_network")
NAMING_SCRIPT = ManagedFile("/etc/gpufabric/name-rails.sh", "fabric_network")
INTERFACE_NAME = ManagedFile("/etc/systemd/network/04-gpufabric-*.link", "fabric_network")

SRIOV_SCRIPT = ManagedFile("/etc/gpufabric/sriov.sh", "sriov", "sriov.sh.j2")
SRIOV_UNIT = _unit("sriov", "sriov")
RDMA_NAMESPACE = ManagedFile(paths.RDMA_NAMESPACE, "sriov", "rdma-namespace.conf.j2")

NODE_DESCRIPTIONS_UNIT = _unit("node-descriptions", "cabling")
ROCE_UNIT = _unit("roce", "roce")

# These have no templates, because the gpufabric command writes the same bytes at boot, without Jinja.
NCCL_CONF = ManagedFile(paths.NCCL_CONF, "nccl", follows_link=True)
FOR_JOBS = [NCCL_CONF._replace(path=path) for path in paths.FOR_JOBS]

TOOLKIT_LOCK = ManagedFile(
    paths.DNF_LOCKS, "container_toolkit", "toolkit-versionlock.list.j2", LOCKS, follows_link=True
)
RUNTIME_CONFS = [ManagedFile(path, "container_toolkit", follows_link=True) for path in paths.RUNTIME_CONFS]

NCCL_UNIT = _unit("nccl", "host_command")
CHECK_UNIT = _unit("check", "host_command")
CHECK_TIMER = ManagedFile(paths.CHECK_TIMER, "host_command", "gpufabric-check.timer.j2")
NEEDS_HARDWARE = ManagedFile(
    "/etc/systemd/system/*.service.d/gpufabric-hardware.conf", "host_command", "needs-hardware.conf.j2"
)

DHCP_NETWORK = ManagedFile("/etc/systemd/network/06-gpufabric-dhcp-*", "fabric_dhcp")
DHCP_CONF = ManagedFile(
    "/etc/gpufabric/dnsmasq.conf", "fabric_dhcp", "dnsmasq.conf.j2", validate="/usr/sbin/dnsmasq --test --conf-file=%s"
)
DHCP_UNIT = _unit("dhcp", "fabric_dhcp")

OPENSM_CONF = ManagedFile("/etc/gpufabric/opensm.conf", "subnet_manager", "opensm.conf.j2")
PARTITIONS = ManagedFile("/etc/gpufabric/partitions.conf", "subnet_manager", "partitions.conf.j2")
OPENSM_UNIT = ManagedFile(paths.UNIT.format("opensm-*"), "subnet_manager", "gpufabric-opensm.service.j2")
# Debian's unit starts a manager on every port. DOCA has had both names.
PACKAGED_OPENSM = {name: _override(name, "subnet_manager", "packaged-opensm.conf.j2") for name in ("opensm", "opensmd")}

NODE_FEATURES = ManagedFile(
    "/etc/kubernetes/node-feature-discovery/features.d/gpufabric", "kubelet_topology", "node-features.j2"
)

FILES = [
    *AFTER_OFED.values(),
    *(row for row in list(globals().values()) if isinstance(row, ManagedFile)),
    *SYSTEMD_LIMITS,
    *FOR_JOBS,
    *PACKAGED_OPENSM.values(),
    *_apt_repository("doca", "ofed"),
    *_dnf_repository("doca", "ofed"),
    *_apt_repository("cuda", "nvidia_driver"),
    *_dnf_repository("cuda", "nvidia_driver"),
    *_apt_repository("amdgpu", "amd_driver"),
    *_dnf_repository("amdgpu", "amd_driver"),
    *_apt_repository("toolkit", "container_toolkit"),
    *_dnf_repository("toolkit", "container_toolkit"),
    *RUNTIME_CONFS,
    *(_record(path, "container_toolkit") for path in (paths.TOOLKIT_RECORD, *paths.RUNTIME_RECORDS.values())),
    *_dnf_repository("epel", "rdma"),
    ManagedFile(paths.COMMAND, "host_command", mode="0755"),
    ManagedFile(paths.SETTINGS, "host_command"),
    ManagedFile(paths.NETWORK_SETTINGS, "host_command", mode="0600"),
    *(_record(path, "rdma") for path in (paths.RUN_LOCK, paths.DRAIN_RECORD)),
    *(_record(path, "rdma") for path in (paths.PACKAGE_RECORD, paths.PACKAGES_BEFORE)),
    *(_record(path, "ofed") for path in (paths.OFED_RECORD, paths.OFED_EARLIER)),
    *(_record(path, "nvidia_driver") for path in (paths.DRIVER_RECORD, paths.DRIVER_EARLIER)),
    *(_record(path, "amd_driver") for path in (paths.AMD_RECORD, paths.AMD_EARLIER)),
    _record(paths.KERNEL_UPGRADE, "rdma_kernel"),
    *(_record(path, "fabric_network") for path in (paths.NETWORK_RECORD, paths.NETWORK_APPLIED, paths.RAIL_NUMBERS)),
    _record(paths.FIRMWARE_RECORD, "nic_firmware"),
    _record(paths.SRIOV_RECORD, "sriov"),
    *(_record(path, "nccl") for path in (paths.RAIL_RECORD, paths.HARDWARE_RECORD, paths.REPLACED_RECORD)),
    *(_record(path, "verify") for path in (paths.COUNTER_RECORD, paths.SELFTEST_RECORD)),
    *(_record(path, "fabric_dhcp") for path in (paths.DHCP_RECORD, paths.DHCP_APPLIED)),
    *(_record(path, "subnet_manager") for path in (paths.MANAGER_RECORD, paths.MANAGER_APPLIED)),
]
# The probe hashes what these match. It is told where nccl.conf is, and it reads the records of later releases too.
PATTERNS = list(dict.fromkeys([*(row.path for row in FILES if row != NCCL_CONF), f"{paths.STATE}/*.json"]))


def at(path: str) -> ManagedFile:
    """Return the row of a path. Only nccl.conf and its copies can lie at a path that no row has."""
    row = next((row for row in FILES if fnmatchcase(path, row.path)), NCCL_CONF)
    return row._replace(path=path, group=RECORDS if path.startswith(f"{paths.STATE}/") else row.group)
