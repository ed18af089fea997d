"""The test hosts whose plans and files are pinned. Between them they get every file that a role manages.

Add cases freely, but change none: what a release made of each is on record.
"""

from lab import hosts
from lab.host_tree import IB, KERNEL, ROCE, HostTree

UBUNTU, ROCKY = ("ubuntu", "24.04"), ("rocky", "9.6")
MIRROR = {
    "ofed_mirror": "https://mirror.example.org/doca",
    "nvidia_driver_mirror": "https://mirror.example.org/cuda",
    "rdma_mirror_username": "ops",
    "rdma_mirror_password": "hunter2",
}
LAYOUTS = {
    "plain": {
        "fabric_network_routes": ["198.51.100.0/24"],
        "fabric_network_rails": [
            {"interface": "fabric0", "address": "192.0.2.10/25", "gateway": "192.0.2.1", "mtu": 9000},
            {"interface": "fabric1", "address": "dhcp", "gateway": "192.0.2.129", "vlan": 111},
        ],
    },
    "policy": {
        "fabric_network_routes": ["198.51.100.0/24", "203.0.113.0/24"],
        "fabric_network_rails": [
            {"interface": "rail0", "mac": "02:62:72:69:63:30", "address": "192.0.2.10/24", "gateway": "192.0.2.1"},
            {"interface": "fabric1", "address": "192.0.2.11/24", "gateway": "192.0.2.1", "vlan": 111},
        ],
    },
    "vrf": {
        "fabric_network_routes": ["fd02::/24"],
        "fabric_network_rails": [
            {"interface": "rail0", "pci": "0000:0a:00.0", "address": "fd02::1/64", "gateway": "fd02::2", "plane": 0},
            {"interface": "fabric1", "address": "fd02:1::1/64", "gateway": "fd02:1::2", "plane": 1, "vlan": 7},
        ],
    },
}
KUBELET_CONFIG = "kind: KubeletConfiguration\n# The operator's own.\nsystemReserved: {memory: 1Gi}\nmaxPods: 64"


def service(host, name, running=True):
    host.write(f"/usr/lib/systemd/system/{name}.service", "")
    if running:
        host.write(f"/etc/systemd/system/multi-user.target.wants/{name}.service", "")
        host.link(f"/run/systemd/units/invocation:{name}.service", "/proc")


def bare(host, layer=IB, **gpu):
    hosts.rails(host, hosts.gpu_switches(host, 2, **gpu), layer, odd={n: {"netdev": f"fabric{n}"} for n in (0, 1)})
    host.netdev("eth0", address="203.0.113.2/24", default=True)
    host.write("/run/systemd/system/present", "")


def roce(host):
    bare(host, ROCE)
    hosts.working_stack(host, hosts.OLDER_DRIVER)
    service(host, "systemd-networkd")
    service(host, "NetworkManager", running=False)


def with_grub(host):
    bare(host)
    host.write("/boot/grub/grub.cfg", "linux /vmlinuz ro")


def leaving_passthrough(host):
    with_grub(host)
    host.write("/etc/default/grub.d/gpufabric.cfg", "# Managed by gpufabric.rdma.\nGRUB_CMDLINE_LINUX=iommu=pt")


def nvlink(host):
    bare(host, device="2941")
    host.nic("mlx5_9", host.socket(0), pci={"vpd": b"SMDL=SW_MNG"})


def old_stack(host):
    bare(host)
    hosts.build_tools(host)
    hosts.ofed(host)
    hosts.driver(host, hosts.OLDER_DRIVER, stub=True)
    hosts.load(host, "nv_peer_mem")
    hosts.package(host, "nvidia-peer-memory", "1.3-0")
    service(host, "nv_peer_mem")
    host.write("/usr/bin/ofed_info", "echo MLNX_OFED_LINUX-5.8-3.0.7.0:")
    host.write("/usr/bin/nvidia-uninstall", "")
    host.write("/var/lib/dpkg/updates/0001", "")
    host.write("/etc/nccl.conf", "# Tuned by hand.\nNCCL_DEBUG=WARN\nNCCL_IB_HCA=mlx5")


def installed(host):
    """As after a run of site, but for the files."""
    bare(host, ROCE)
    hosts.working_stack(host, hosts.OLDER_DRIVER)
    hosts.package(host, "doca-ofed", "3.2.3-1")
    hosts.package(host, "nvidia-open", f"{hosts.OLDER_DRIVER}-1")
    for name in ("openibd", "nvidia-persistenced"):
        service(host, name)


def image(host):
    host.write("/usr/bin/env", b"\x7fELF".ljust(18, b"\0") + b"\x3e\0")
    for name in ("nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex"):
        service(host, name, running=False)


def dnf_locks(host):
    bare(host)
    host.write(f"/lib/modules/{KERNEL}/build/Makefile", "")
    host.write("/etc/dnf/plugins/versionlock.list", "slurm-0:24.11-1.*")


def kubelet(host):
    roce(host)
    host.write("/var/lib/kubelet/config.yaml", KUBELET_CONFIG)


OURS = {"ofed_source": "nvidia", "nvidia_driver_source": "nvidia"}
TAKE_OVER = {**OURS, "ofed_remove_existing": True, "nvidia_driver_remove_existing": True, "nccl_adopt": True}
NCCL = {"nccl_ib_gid_index": "pin", "nccl_net_gdr_level": "PHB", "nccl_settings": {"NCCL_CROSS_NIC": False}}
DHCP = {
    "fabric_dhcp_interfaces": ["fabric0", "fabric1"],
    "fabric_dhcp_vlans": "111-112",
    "fabric_dhcp_subnets": {"112": "10.20.0.0/22"},
}
# By name: what builds the host, its distribution and architecture, and its variables.
CASES = {
    "ubuntu": (bare, UBUNTU, "x86_64", {}),
    "ubuntu-mirror": (bare, ("ubuntu", "22.04"), "x86_64", {**MIRROR, "nvidia_driver_version": hosts.OLDER_DRIVER}),
    "ubuntu-inbox": (bare, UBUNTU, "x86_64", {"ofed_source": "inbox", "nvidia_driver_source": "distribution"}),
    "debian-preconfigured": (bare, ("debian", "12"), "x86_64", dict.fromkeys(OURS, "preconfigured")),
    "rocky": (dnf_locks, ROCKY, "x86_64", {"nvidia_driver_persistenced": False}),
    "rhel-mirror": (dnf_locks, ("rhel", "10.0"), "x86_64", {**MIRROR, "nvidia_driver_modules": "proprietary"}),
    "gb200": (nvlink, UBUNTU, "aarch64", {}),
    "tuned": (with_grub, UBUNTU, "x86_64", {"host_tuning_acs": True, "host_tuning_iommu_passthrough": True}),
    "tuned-rocky": (with_grub, ROCKY, "aarch64", {"host_tuning_iommu_passthrough": True}),
    "untuned": (leaving_passthrough, UBUNTU, "x86_64", {"host_tuning_memlock": False}),
    "takeover": (old_stack, UBUNTU, "x86_64", TAKE_OVER),
    "stub": (old_stack, UBUNTU, "x86_64", {"nccl_adopt": True}),
    "installed": (installed, UBUNTU, "x86_64", OURS),
    "command": (roce, UBUNTU, "x86_64", {"host_command_install": True, "rdma_exclude": "mlx5_1", **NCCL}),
    "qos": (roce, UBUNTU, "x86_64", {"roce_qos": True, "roce_dscp": 40, "roce_priority": 5}),
    "qos-lossy": (roce, UBUNTU, "x86_64", {"roce_qos": True, "roce_pfc": False, "roce_ecn": False}),
    "image": (image, UBUNTU, "x86_64", {"rdma_image": True, "rdma_nic_model": "cx7_roce"}),
    "service-node": (roce, UBUNTU, "x86_64", DHCP),
    "kubelet": (kubelet, UBUNTU, "x86_64", {"kubelet_topology_memory_manager": True}),
    **{
        f"{backend}-{layout}": (
            roce,
            UBUNTU,
            "x86_64",
            {"fabric_network_backend": backend, "fabric_network_layout": layout, **variables},
        )
        for backend in ("netplan", "networkd", "networkmanager")
        for layout, variables in LAYOUTS.items()
    },
}
# The roles outside site that a case also gets.
FURTHER_STEPS = {"service-node": ["fabric_dhcp"], "kubelet": ["kubelet_topology"]}


def build(name, root):
    """Returns the host and its variables."""
    builder, system, architecture, variables = CASES[name]
    host = HostTree(root, name, system, architecture)
    builder(host)
    return host, variables
