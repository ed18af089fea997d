"""The one normaliser: every variable of every role, checked and given one type."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Union

from . import paths, values
from .common import Data, InputError, Version, listed
from .fabric import nccl_variables
from .findings import SEVERITY
from .hardware import NIC_FAMILIES
from .network import rails
from .switches import variables as switches
from .values import boolean, choice, integer, list_of, matching, text

PREFLIGHT_WAIVERS = ("disk", "secure_boot", "ofed_dependents")
BUILT_IN_MODELS = [f"{family}_{layer}" for family in NIC_FAMILIES for layer in ("ib", "roce")]

HcaChoice = Union[str, tuple[str, ...]]  # NCCL's own syntax, or exact names


def _setting(default: object, read: values.Reader) -> Any:
    """A variable whose default is written as an operator would write it."""
    return field(
        default_factory=lambda: None if default is None else read(default), metadata={"default": default, "read": read}
    )


def _hca(value: object) -> HcaChoice | None:
    if isinstance(value, str) and re.fullmatch(r"[^\s\[\]]+", value.strip()):
        return text(value)
    names = [text(item) for item in values.items(value)]
    if any(name[0] in "^=" for name in names):
        return ",".join(names)
    return tuple(names) or None


def _profiles(value: object) -> Data:
    readers: dict[str, values.Reader] = {"hca": _hca, "gid_index": values.gid_index}
    profiles = {}
    for model, profile in values.mapping(value).items():
        if not isinstance(profile, Mapping) or set(profile) - set(readers):
            raise InputError(f"must give each model a mapping of hca and gid_index, and {model} has something else")
        profiles[values.keyword(model)] = {
            key: readers[key](item) for key, item in profile.items() if not values.is_unset(item)
        }
    return profiles


def _firmware(value: object) -> dict[str, str]:
    settings = {name.upper(): str(item).strip() for name, item in values.mapping(value).items()}
    if not all(re.fullmatch(r"[A-Z]\w*=\w+", f"{name}={item}", re.ASCII) for name, item in settings.items()):
        raise InputError("must map names to single words or numbers, such as LINK_TYPE_P1 to ETH")
    return settings


_batch = matching(r"[1-9][0-9]*|([1-9][0-9]?|100)%", "a number of hosts or a percentage, such as 4 or 25%")
_gdr_level = choice("LOC", "PIX", "PXB", "PHB", "SYS")
_image = matching(r"[\w][\w./:@-]*", "a container image's name")
_package = matching(r"[a-z0-9][a-z0-9.+_-]*(=[0-9][\w.+:~*-]*)?", "a package name, or name=version")
_path = matching(r"/[^\n]*[^/\n]", "the absolute path of a file")
_secret = matching(r"[^\s\"]+", "text without spaces or double quotes")


@dataclass(frozen=True)
class Settings:
    rdma_hosts: tuple[str, ...] = _setting("gpu_nodes", list_of(text))
    rdma_serial: tuple[str, ...] = _setting([1, "25%"], list_of(_batch))
    rdma_max_fail_percentage: int = _setting(0, integer(0, 100))
    rdma_bringup: bool = _setting(False, boolean)
    rdma_stage: str = _setting("all", choice("ofed", "peermem", "all"))
    rdma_reboot: bool = _setting(True, boolean)
    rdma_reboot_on_ofed: bool = _setting(True, boolean)
    rdma_reboot_before_driver: bool = _setting(False, boolean)
    rdma_reboot_timeout: int = _setting(1200, integer(1))
    rdma_link_timeout: int = _setting(120, integer(0))
    rdma_kernel: str | None = _setting(None, matching(r"[0-9][\w.+~-]*", "a kernel release, as `uname -r` prints it"))
    rdma_image: bool = _setting(False, boolean)
    rdma_gpudirect: str = _setting("auto", choice("auto", "peermem", "dmabuf"))
    rdma_nic_model: str = _setting("auto", values.keyword)
    rdma_fabric_subnets: tuple[str, ...] = _setting([], list_of(values.subnet))
    rdma_exclude: tuple[str, ...] = _setting([], list_of(text))
    rdma_expected_rails: int | None = _setting(None, integer(1, 32))
    rdma_accept_rails: bool = _setting(False, boolean)
    rdma_sysroot: str = _setting("/", text)
    rdma_snapshot: str | None = _setting(None, text)
    rdma_snapshot_mask: bool = _setting(False, boolean)
    rdma_output_dir: str = _setting("./rdma-output", text)
    rdma_mirror_username: str | None = _setting(None, _secret)
    rdma_mirror_password: str | None = _setting(None, _secret)
    rdma_package_timeout: int = _setting(300, integer(0))
    rdma_preflight_ignore: tuple[str, ...] = _setting([], list_of(choice(*PREFLIGHT_WAIVERS)))
    rdma_busy_ignore: tuple[str, ...] = _setting([], list_of(text))
    rdma_drain: str | None = _setting(None, choice("slurm", "kubernetes", "command"))
    rdma_drain_timeout: int = _setting(1800, integer(0))
    rdma_drain_host: str | None = _setting(None, text)
    rdma_drain_node: str | None = _setting(None, matching(r"\w[\w.-]*", "the node's name in the scheduler"))
    rdma_drain_command: str | None = _setting(None, text)
    rdma_resume_command: str | None = _setting(None, text)

    doca_ofed_package: str = _setting("doca-ofed", _package)
    ofed_source: str = _setting("auto", choice("auto", "nvidia", "preconfigured", "inbox", "existing"))
    ofed_version: str = _setting("3.2.3", matching(r"\d+\.\d+\.\d+", "a DOCA release, such as 3.2.3"))
    ofed_mirror: str | None = _setting(None, values.url)
    ofed_repo_url: str | None = _setting(None, values.url)
    ofed_key_urls: tuple[str, ...] = _setting([], list_of(values.url))
    ofed_key_fingerprints: tuple[str, ...] = _setting([], list_of(values.fingerprint))
    ofed_remove_existing: bool = _setting(False, boolean)

    nvidia_driver_source: str = _setting("auto", choice("auto", "nvidia", "preconfigured", "distribution", "existing"))
    nvidia_driver_branch: int = _setting(580, integer(400, 999))
    nvidia_driver_version: str | None = _setting(
        None, matching(r"\d{3}\.\d+(\.\d+)?", 'a full driver version in quotes, such as "580.178.04"')
    )
    nvidia_driver_modules: str = _setting("auto", choice("auto", "open", "proprietary"))
    nvidia_driver_mirror: str | None = _setting(None, values.url)
    nvidia_driver_repo_url: str | None = _setting(None, values.url)
    nvidia_driver_key_urls: tuple[str, ...] = _setting([], list_of(values.url))
    nvidia_driver_key_fingerprints: tuple[str, ...] = _setting([], list_of(values.fingerprint))
    nvidia_driver_persistenced: bool = _setting(True, boolean)
    nvidia_driver_remove_existing: bool = _setting(False, boolean)

    host_tuning_memlock: bool = _setting(True, boolean)
    host_tuning_acs: bool = _setting(False, boolean)
    host_tuning_iommu_passthrough: bool = _setting(False, boolean)

    fabric_network_rails: tuple[Data, ...] | None = _setting(None, rails.read_rails)
    fabric_network_file: str | None = _setting(None, text)
    fabric_network_url: str | None = _setting(
        None, matching(r"https?://[^/@\s]+(/\S*)?", "an http(s) address with no login")
    )
    fabric_network_fields: dict[str, str] = _setting({}, rails.read_fields)
    fabric_network_layout: str = _setting("plain", choice("plain", "policy", "vrf"))
    fabric_network_routes: tuple[str, ...] = _setting([], list_of(values.subnet))
    fabric_network_mtu: int = _setting(4200, rails.READERS["mtu"])
    fabric_network_backend: str = _setting("auto", choice("auto", "netplan", "networkd", "networkmanager"))

    roce_qos: bool = _setting(False, boolean)
    roce_dscp: int = _setting(26, integer(0, 63))
    roce_priority: int = _setting(3, integer(0, 7))
    roce_pfc: bool = _setting(True, boolean)
    roce_ecn: bool = _setting(True, boolean)
    roce_cnp_dscp: int = _setting(48, integer(0, 63))
    roce_firmware: dict[str, str] = _setting({}, _firmware)
    roce_firmware_cards: tuple[str, ...] = _setting([], list_of(values.pci_address))

    nccl_conf_path: str = _setting(paths.NCCL_CONF, _path)
    nccl_ib_hca: HcaChoice | None = _setting(None, _hca)
    nccl_ib_gid_index: str | int = _setting("auto", values.gid_index)
    nccl_min_version: Version = _setting("2.21", values.nccl_version)
    nccl_net_gdr_level: str | None = _setting(None, _gdr_level)
    nccl_settings: dict[str, str] = _setting({}, nccl_variables.read_settings)
    nccl_nic_profiles: Data = _setting({}, _profiles)
    nccl_adopt: bool = _setting(False, boolean)

    benchmark_min_share: float = _setting(0.8, values.number(0, 1))
    benchmark_seconds: int = _setting(10, integer(2, 600))
    benchmark_message_bytes: int = _setting(1048576, integer(2, 2**30))
    benchmark_gpu_memory: bool = _setting(True, boolean)
    benchmark_address: str | None = _setting(None, values.ip_address)
    benchmark_port: int = _setting(18515, integer(1024, 65500))
    benchmark_nccl_test: str = _setting("all_reduce_perf", text)
    benchmark_launcher: str = _setting("auto", choice("auto", "srun", "mpirun", "none"))
    benchmark_launcher_arguments: tuple[str, ...] = _setting([], values.words)
    benchmark_min_busbw: float | None = _setting(None, values.number(0, 100000))

    kubelet_topology_policy: str = _setting(
        "best-effort", choice("best-effort", "restricted", "single-numa-node", "none")
    )
    kubelet_topology_scope: str = _setting("pod", choice("pod", "container"))
    kubelet_topology_gpus_per_pod: int | None = _setting(None, integer(1))
    kubelet_topology_reserved_cores: int = _setting(2, integer(1))
    kubelet_topology_full_pcpus_only: bool = _setting(True, boolean)
    kubelet_topology_memory_manager: bool | None = _setting(None, boolean)
    kubelet_topology_labels: bool = _setting(True, boolean)
    kubelet_topology_config: str = _setting("/var/lib/kubelet/config.yaml", _path)
    kubelet_topology_root_dir: str = _setting("/var/lib/kubelet", _path)
    kubelet_topology_timeout: int = _setting(120, integer(15))

    kubernetes_fabric_namespace: str = _setting(
        "default", matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "a namespace's name")
    )
    kubernetes_fabric_attachment: str = _setting(
        "auto", choice("auto", "host-device", "ip-preserving-host-device", "macvlan", "sriov")
    )
    kubernetes_fabric_ipam: Data = _setting({}, values.mapping)
    kubernetes_fabric_cni_image: str = _setting(
        "ghcr.io/digitalocean-packages/ip-preserving-host-device:v1.0.0", _image
    )
    kubernetes_fabric_cni_mount: str = _setting("/host/opt/cni/bin", _path)
    kubernetes_fabric_device_plugin: str = _setting("auto", choice("auto", "shared", "sriov"))
    kubernetes_fabric_pools: str = _setting("rail", choice("rail", "numa"))
    kubernetes_fabric_format: str = _setting("configmap", choice("configmap", "nic-cluster-policy"))
    kubernetes_fabric_operator_version: str = _setting(
        "v26.4.1", matching(r"v[0-9][\w.-]*", "a release, such as v26.4.1")
    )
    kubernetes_fabric_openshift: bool = _setting(False, boolean)
    kubernetes_fabric_image: str = _setting(
        "ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu24.04-nccl2.29.2-1-d73ec07", _image
    )
    kubernetes_fabric_test: str = _setting("/opt/nccl-tests/build/all_reduce_perf", text)
    kubernetes_fabric_workers: int = _setting(2, integer(2))
    kubernetes_fabric_gdr_levels: tuple[str, ...] = _setting([], list_of(_gdr_level))
    kubernetes_fabric_gdr_read: bool | None = _setting(None, boolean)
    kubernetes_fabric_dmabuf: bool | None = _setting(None, boolean)
    kubernetes_fabric_apply: bool = _setting(False, boolean)
    kubernetes_fabric_run_job: bool = _setting(False, boolean)
    kubernetes_fabric_timeout: int = _setting(1800, integer(1))
    kubernetes_fabric_kubectl: tuple[str, ...] = _setting(["kubectl"], values.words)

    switch_fabric_platform: str = _setting("onyx", choice("onyx", "nvue", "frr"))
    switch_fabric_spines: tuple[Data, ...] = _setting([], switches.spines)
    switch_fabric_leaves: tuple[Data, ...] = _setting([], switches.leaves)
    switch_fabric_links: tuple[Data, ...] = _setting([], switches.links)
    switch_fabric_vlans: tuple[int, ...] = _setting([], switches.vlan_ids)
    switch_fabric_vnis: dict[int, int] = _setting({}, switches.vnis)
    switch_fabric_spine_asn: int = _setting(65000, switches.asn)
    switch_fabric_link_range: str = _setting("172.16.0.0/18", switches.ipv4_subnet)
    switch_fabric_loopback_range: str = _setting("172.16.100.0/22", switches.ipv4_subnet)

    fabric_dhcp_interfaces: tuple[str, ...] = _setting([], list_of(values.interface))
    fabric_dhcp_bond: str = _setting("bond0", values.interface)
    fabric_dhcp_vlans: tuple[int, ...] = _setting([], switches.vlan_ids)
    fabric_dhcp_subnets: dict[int, str] = _setting({}, switches.subnets)
    fabric_dhcp_lease_minutes: int = _setting(60, integer(2))

    host_command_install: bool | None = _setting(None, boolean)
    host_command_at_boot: bool = _setting(True, boolean)

    verify_ignore: tuple[str, ...] = _setting([], list_of(choice(*SEVERITY)))
    verify_wait: int = _setting(0, integer(0))

    @property
    def hca(self) -> HcaChoice | None:
        """The operator's own choice of ports, given directly or through a profile."""
        return self.nccl_ib_hca or self._profile.get("hca")

    @property
    def gid_index(self) -> str | int:
        return self._profile.get("gid_index", "auto") if self.nccl_ib_gid_index == "auto" else self.nccl_ib_gid_index

    @property
    def roce_tos(self) -> int:
        """The DSCP, then the two bits that mark a packet as ECN-capable."""
        return self.roce_dscp << 2 | 2

    @property
    def _profile(self) -> Data:
        return dict(self.nccl_nic_profiles.get(self.rdma_nic_model, {}))


DEFAULTS = {item.name: item.metadata["default"] for item in fields(Settings)}
_READERS = {item.name: item.metadata["read"] for item in fields(Settings)}
SECRETS = ("rdma_mirror_username", "rdma_mirror_password")
# What decides nccl.conf and the findings, and so what a snapshot carries.
FABRIC_VARIABLES = [
    *("rdma_gpudirect", "rdma_nic_model", "rdma_fabric_subnets", "rdma_exclude", "rdma_expected_rails"),
    *(name for name in DEFAULTS if name.startswith("nccl_")),
    *("roce_qos", "roce_dscp", "verify_ignore"),
]


def normalise(variables: Mapping[str, object]) -> Settings:
    """Raises InputError with every bad variable at once."""
    read, problems = {}, []
    for name, value in variables.items():
        if name not in DEFAULTS:
            nearest = difflib.get_close_matches(name, DEFAULTS, 1, 0)[0]
            problems.append(f"{name} is not a variable of gpufabric.rdma. The nearest is {nearest}.")
        elif not values.is_unset(value):
            try:
                read[name] = _READERS[name](value)
            except InputError as error:
                shown = "" if name in SECRETS or "@" in str(value) else f" It is {str(value)[:80]!r}."
                problems.append(f"{name} {error}.{shown}")
    settings = Settings(**read)
    problems += _conflicts(settings)
    if problems:
        raise InputError("\n".join(problems))
    return settings


def as_typed(settings: Settings, names: list[str]) -> Data:
    """Those variables that differ from their defaults, in a form that `normalise` reads back."""
    defaults = Settings()
    changed = {name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(defaults, name)}
    if "nccl_min_version" in changed:
        changed["nccl_min_version"] = ".".join(map(str, settings.nccl_min_version))
    return changed


def _conflicts(settings: Settings) -> list[str]:
    problems = []
    models = ["auto", *BUILT_IN_MODELS, *settings.nccl_nic_profiles]
    if settings.rdma_nic_model not in models:
        problems.append(
            f"rdma_nic_model must be one of {listed(dict.fromkeys(models))}, or a model added by nccl_nic_profiles."
            f" It is {settings.rdma_nic_model!r}."
        )
    if bool(settings.rdma_mirror_username) != bool(settings.rdma_mirror_password):
        problems.append("rdma_mirror_username and rdma_mirror_password go together: set both or neither.")
    if settings.rdma_drain == "command" and not (settings.rdma_drain_command and settings.rdma_resume_command):
        problems.append("rdma_drain is command, so set both rdma_drain_command and rdma_resume_command.")
    sources = (settings.fabric_network_rails, settings.fabric_network_file, settings.fabric_network_url)
    if sum(source is not None for source in sources) > 1:
        problems.append("Set only one of fabric_network_rails, fabric_network_file and fabric_network_url.")
    problems += rails.problems(
        settings.fabric_network_rails or (), settings.fabric_network_layout, settings.fabric_network_routes
    )
    if settings.roce_qos and settings.nccl_settings.get("NCCL_IB_TC") not in (None, str(settings.roce_tos)):
        problems.append(
            f"With roce_qos, NCCL_IB_TC is {settings.roce_tos}. Take it out of nccl_settings, or set roce_dscp."
        )
    if settings.rdma_image and settings.host_command_install is False:
        problems.append("An image needs the gpufabric command. Unset host_command_install; see host_command_at_boot.")
    if settings.rdma_snapshot and settings.rdma_sysroot != "/":
        problems.append("rdma_snapshot and rdma_sysroot each replace the live host: set only one.")
    return problems
