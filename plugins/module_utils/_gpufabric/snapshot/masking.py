"""A masked snapshot is built from a list of what plans and checks read. What is not on the list is left out."""

from __future__ import annotations

import re
from typing import Any, Callable, cast

from .. import managed_files
from ..common import Data, short_name
from ..facts import EnvironmentVariable, Facts
from ..hardware import parse_nic_choice
from ..probe.apt_sources import is_managed_source
from ..settings.variables import BUILT_IN_MODELS, normalise
from ..state import ibgda
from ..state.jobs import is_harmless
from .masked_files import keep_current, masked_files
from .masked_text import MaskedText
from .pseudonyms import Pseudonyms
from .take import Snapshot

Rule = Callable[[Any], object]  # from a value to what stands in its place

# Numbers, flags, PCI addresses, models and versions.
PLAIN_FACTS = """
    schema exclusive_namespaces netplan gpus numa_nodes os kernel kernel_compiler has_update_initramfs modules
    peer_memory ofed driver packages half_installed dpkg_interrupted memlock uptime free_mib rocm_version xids firmware
    package_remnants dpkg_running kernel_on_offer image_builder builder_has_amd_gpus asked_login_shell isolates_devices
    memory_mib tuning has_rdma_cm container_toolkit
"""
PLAIN_VARIABLES = """
    rdma_gpudirect rdma_libraries rdma_containers rdma_ibgda rdma_expected_rails rdma_expected_gpus rdma_expected_rate
    nccl_ib_gid_index nccl_ib_partition nccl_min_version nccl_net_gdr_level nccl_adopt verify_ignore verify_strict
    roce_qos roce_dscp roce_priority roce_pfc roce_ecn roce_cnp_dscp sriov_vfs sriov_rdma_namespace
    rdma_expected_firmware rdma_security_floors
"""
_PLAIN_OF_PCI = """
    vendor device class parents link max_link aer ras subsystem acs_redirect numa_node driver physical_function iommu
    is_dead nvswitch_management iommu_group bar1_mib overheated vfs most_vfs
"""
_HIDDEN = "(masked)"


def _fields(plain: str = "", **rules: Rule) -> Rule:
    """Return a rule that keeps only these keys of a mapping. Those named in `plain` are not masked."""
    rules = {**dict.fromkeys(plain.split(), _same), **rules}
    return lambda value: {
        key: None if item is None else rules[key](item) for key, item in value.items() if key in rules
    }


def _each(rule: Rule) -> Rule:
    return lambda values: [rule(value) for value in values]


def _by(key_rule: Rule, rule: Rule) -> Rule:
    return lambda mapping: {key_rule(key): rule(value) for key, value in mapping.items()}


def _same(value: object) -> object:
    return value


def _hidden(_value: object) -> str:
    return _HIDDEN


class Mask:
    def __init__(self, key: bytes) -> None:
        self._pseudonyms = Pseudonyms(key)
        self._text = MaskedText(self._pseudonyms)

    def snapshot(self, snapshot: Snapshot) -> Snapshot:
        facts, settings = snapshot["facts"], normalise(snapshot["variables"])
        variables = cast(Data, _fields(PLAIN_VARIABLES, **self.variable_rules())(snapshot["variables"]))
        masked = cast(Facts, _fields(PLAIN_FACTS, **self.fact_rules())(facts))
        masked["files"] = masked_files(facts, settings, self._text)
        keep_current(facts, settings, masked, normalise(variables))
        return {"masked": True, "variables": variables, "facts": masked}

    def fact_rules(self) -> dict[str, Rule]:
        token, device, path = self._pseudonyms.token, self._text.device, self._text.path
        trees = _each(_fields("version installed failed_kernel", name=self._module, error=_hidden, log=path))
        module = _fields("vendor part_number firmware", serial=_hidden)
        link = _fields("raw_ber effective_ber uncorrected readings faults advice", module=module)
        return {
            **self._network_rules(),
            "hostname": lambda name: token("host", short_name(name).lower()),
            "boot": _fields(
                "changed_since_boot initramfs_stale passthrough_configured passthrough_active secure_boot"
                " dkms_key_enrolled lockdown",
                id=lambda __: None,
                loader=_each(path),
            ),
            "pci": _by(_same, _fields(_PLAIN_OF_PCI)),
            "dkms": trees,
            "next_kernel": _fields(
                "release guessed modules",
                build=_fields("kernel compiler initramfs_stale modules peer_memory", dkms=trees),
            ),
            "ofed_dependents": _fields(
                modules=_each(self._module), mounts=_each(path), nfs=_each(path), nvme=_each(path)
            ),
            "services": lambda services: {
                name: _fields("enabled active")(state) for name, state in services.items() if _is_usual_unit(name)
            },
            "directories": lambda found: [name for name in found if _is_our_directory(name)],
            "nccl_environment": _each(self._variable),
            "library_environment": _each(self._variable),
            "cuda_environment": _each(self._variable),
            "job_needs": _fields(
                "providers driver_in_container shared_memory_mib excluded_gpus memory_peers has_peer_memory_symbol"
                " has_p2p_dmabuf has_kfd missing_kernel_options imex_channels",
                libraries=_fields("missing", unopened=_by(device, _same)),
                hip_library=path,
                vendor_providers=_by(_same, path),
                blocked_modules=_by(_same, path),
            ),
            "nccl_topology_files": _each(path),
            "container_runtimes": _by(
                _same,
                _fields("mounts version memlock flags has_cdi", environment_files=_each(path), limit_files=_each(path)),
            ),
            "driver_parameters": _fields(ibgda.STREAM_OPERATIONS, **{ibgda.REGISTRY: _registry}),
            "driver_registry": _by(path, _registry),
            "apt_sources": _by(
                lambda source: token("source", source),
                _each(lambda file: file if is_managed_source(file) else path(file)),
            ),
            "signing_keys": _fields("configured generated", own=_each(path), certificate=path),
            "processes": _each(_fields("pid", name=_process_name, uses=_use)),
            "slurm_jobs": _each(_hidden),
            "read_failures": _by(_same, _hidden),
            "gpu_query": _fields("is_installed gpus", failure=_hidden),
            "qos": _by(device, _same),
            "inspection": _fields(
                "stored_firmware",
                links=_by(device, link),
                unread_links=_by(device, _hidden),
                gpus=_by(_same, _fields("part_number firmware position", serial=_hidden)),
            ),
        }

    def variable_rules(self) -> dict[str, Rule]:
        text = self._text
        return {
            "rdma_nic_model": self._model,
            "rdma_fabric_subnets": _each(self._pseudonyms.network),
            "rdma_exclude": _each(text.device),
            "nccl_conf_path": text.path,
            "nccl_ib_hca": self._hca,
            "nccl_settings": lambda keys: {text.key(key): text.value(key, value) for key, value in keys.items()},
            "nccl_nic_profiles": _by(self._model, _fields("gid_index", hca=self._hca)),
            "nccl_topology_pairs": _each(_fields("gpu numa_node", nic=_each(text.device))),
            "verify_waivers": _each(_fields("id until", subject=self._subject, reason=_hidden)),
            "cabling_map": _by(text.device, self._switch),
        }

    def _network_rules(self) -> dict[str, Rule]:
        pseudonyms, device = self._pseudonyms, self._text.device
        port = _fields(
            "number state physical_state rate link_layer representor gid_slots errors counters pkeys traffic_class",
            netdev=device,
            netdevs=_each(device),
            gids=_each(_fields("index version", gid=pseudonyms.gid, netdev=device)),
        )
        rdma_device = _fields(
            "pci subfunction software node verbs_node node_type hca_type firmware psid",
            name=device,
            guid=pseudonyms.hardware_address,
            ports=_each(port),
        )
        netdev = _fields(
            "carrier pci kind state mtu port_name strict_arp index link_local has_gateway bond_mode",
            addresses=_each(pseudonyms.interface_address),
            networks=_each(pseudonyms.network),
            mac=pseudonyms.hardware_address,
            master=device,
            lowers=_each(device),
        )
        return {
            "devices": _each(rdma_device),
            "netdevs": _by(device, netdev),
            "default_route": _each(device),
            "connection": _each(device),
            "neighbours": _by(device, _fields(switch=self._switch, name=self._switch, port=self._switch_port)),
            "subnet_managers": _by(device, _fields("priority was_managed", guid=pseudonyms.hardware_address)),
        }

    def _variable(self, variable: EnvironmentVariable) -> EnvironmentVariable:
        text, key = self._text, variable["key"]
        return {"path": text.path(variable["path"]), "key": text.key(key), "value": text.value(key, variable["value"])}

    def _hca(self, choice: str | list[str]) -> object:
        return self._text.devices(choice) if isinstance(choice, str) else list(map(self._text.device, choice))

    def _model(self, model: str) -> str:
        """Mask a profile's name, but keep its end, which tells the link layer."""
        layer = parse_nic_choice(model).suffix
        return model if model in BUILT_IN_MODELS else self._pseudonyms.token("model", model).replace("-", "_") + layer

    def _module(self, name: str) -> str:
        is_usual = re.fullmatch(r"nvidia(-open|-current|-peer-memory)?|mlnx-(ofed-kernel|ofa_kernel)|isert?|srp", name)
        return name if is_usual else self._pseudonyms.token("module", name)

    def _subject(self, subject: str) -> str:
        if subject.startswith("/"):
            return self._text.path(subject)
        return subject if subject == "host" else self._text.device(subject)

    def _switch(self, name: str) -> str:
        """Mask a switch's id or name, in any of the forms that cabling_map takes."""
        label = re.sub(r"^MF0;|:.*/U\d+$|^0x|:", "", name).partition(".")[0]
        return self._pseudonyms.token("switch", label.lower())

    def _switch_port(self, port: str) -> str:
        return port if re.fullmatch(r"(swp|Eth|Ethernet)?[0-9/s]{1,9}", port) else self._pseudonyms.token("port", port)


def _is_usual_unit(name: str) -> bool:
    return not name.startswith("gpufabric-") or bool(
        re.fullmatch(r"gpufabric-(nccl|check(\.timer)?|acs|roce|sriov|governor)", name)
    )


def _is_our_directory(directory: str) -> bool:
    return directory == "/etc" or any(path.rpartition("/")[0] == directory for path in managed_files.PATTERNS)


def _registry(value: str) -> str:
    if ibgda.has_peer_mapping(value):
        return ibgda.PEER_MAPPING
    return "Masked=1" if value else ""


def _process_name(name: str) -> str:
    return name if is_harmless(name) else _HIDDEN


def _use(use: str) -> str:
    return use if re.fullmatch(r"/dev/[a-z/-]+[0-9]*|a Slurm allocation", use) else _HIDDEN
