"""Every variable of every role, checked and given one type."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..common import Data, InputError, listed
from ..hardware import NIC_FAMILIES, NicChoice, parse_nic_choice
from . import rails, values
from .declaration import declarations
from .roles.amd_driver import AmdDriverVariables
from .roles.benchmark import BenchmarkVariables
from .roles.cabling import CablingVariables
from .roles.container_toolkit import ContainerToolkitVariables
from .roles.fabric_dhcp import FabricDhcpVariables
from .roles.fabric_network import FabricNetworkVariables
from .roles.host_command import HostCommandVariables
from .roles.host_tuning import HostTuningVariables
from .roles.kubelet_topology import KubeletTopologyVariables
from .roles.kubernetes_fabric import KubernetesFabricVariables
from .roles.nccl import GidChoice, HcaChoice, NcclVariables, NicProfile
from .roles.nic_firmware import NicFirmwareVariables
from .roles.nvidia_driver import NvidiaDriverVariables
from .roles.ofed import OfedVariables
from .roles.rdma import RdmaVariables
from .roles.rdma_fabric import RdmaFabricVariables
from .roles.rdma_kernel import RdmaKernelVariables
from .roles.rdma_remove import RdmaRemoveVariables
from .roles.roce import RoceVariables
from .roles.sriov import SriovVariables
from .roles.subnet_manager import SubnetManagerVariables
from .roles.switch_fabric import SwitchFabricVariables
from .roles.verify import VerifyVariables

_NEARLY = 0.88  # as difflib measures it
ADDRESS_SOURCES = ("fabric_network_scheme", "fabric_network_rails", "fabric_network_file", "fabric_network_url")
BUILT_IN_MODELS = [f"{family}_{layer}" for family in NIC_FAMILIES for layer in ("ib", "roce")]


# The last class gives the first fields. Their order is that of a host's settings.json, and so must stay.
@dataclass(frozen=True)
class Settings(
    AmdDriverVariables,
    NicFirmwareVariables,
    ContainerToolkitVariables,
    SriovVariables,
    SubnetManagerVariables,
    CablingVariables,
    RdmaRemoveVariables,
    RdmaKernelVariables,
    FabricDhcpVariables,
    SwitchFabricVariables,
    KubernetesFabricVariables,
    KubeletTopologyVariables,
    BenchmarkVariables,
    VerifyVariables,
    HostCommandVariables,
    RoceVariables,
    NcclVariables,
    FabricNetworkVariables,
    HostTuningVariables,
    NvidiaDriverVariables,
    OfedVariables,
    RdmaFabricVariables,
    RdmaVariables,
):
    @property
    def hca(self) -> HcaChoice | None:
        """Return the operator's own choice of ports, given directly or through a profile."""
        return self.nccl_ib_hca or self._profile.get("hca")

    @property
    def gid_index(self) -> GidChoice:
        if self.nccl_ib_gid_index != "auto":
            return self.nccl_ib_gid_index
        return self._profile.get("gid_index", "auto")

    @property
    def nic_choice(self) -> NicChoice:
        return parse_nic_choice(self.rdma_nic_model)

    @property
    def roce_tos(self) -> int:
        """Return the DSCP, then the two bits that mark a packet as ECN-capable."""
        return self.roce_dscp << 2 | 2

    @property
    def _profile(self) -> NicProfile:
        return self.nccl_nic_profiles.get(self.rdma_nic_model, {})


DECLARED = declarations(Settings)
DEFAULTS = {name: declared.default for name, declared in DECLARED.items()}
SECRETS = [name for name, declared in DECLARED.items() if declared.secret]
FABRIC_VARIABLES = [name for name, declared in DECLARED.items() if declared.in_snapshot]


def normalise(variables: Mapping[str, object]) -> Settings:
    """Check the variables and give each its type. Raises InputError with every bad variable at once."""
    read: Data = {}
    problems = []
    for name, value in variables.items():
        if name not in DEFAULTS:
            nearest = difflib.get_close_matches(name, DEFAULTS, 1, 0)[0]
            problems.append(f"{name} is not a variable of gpufabric.rdma. The nearest is {nearest}.")
        elif not values.is_unset(value):
            try:
                read[name] = DECLARED[name].read(value)
            except InputError as error:
                shown = "" if name in SECRETS or "@" in str(value) else f" It is {str(value)[:80]!r}."
                problems.append(f"{name} {error}.{shown}")
    settings = Settings(**read)
    problems += _conflicts(settings)
    if problems:
        raise InputError("\n".join(problems))
    return settings


def mistyped(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return each name that is nearly one of the collection's variables, with that variable."""
    # Other roles for the container toolkit start their names with nvidia_, and the roles' results are no variables.
    foreign = ("ansible_", "_", "nvidia_container_")
    others = [
        name for name in names if name not in DEFAULTS and not name.startswith(foreign) and not name.endswith("_result")
    ]
    return [(name, meant) for name in others if (meant := _nearly(name.lower()))]


def _nearly(name: str) -> str | None:
    bare = re.sub(r"^(enable|use)_|_(enabled?|disabled?|list)$", "", name)
    alike = [known for known in DEFAULTS if known[0] == bare[:1] or known[-4:] == bare[-4:]]
    # Letters or whole words in another order are a mistake in a name of any length.
    reordered = [known for known in DEFAULTS if len(known) == len(bare) and sorted(known) == sorted(bare)]
    return next(iter(difflib.get_close_matches(bare, alike, 1, _NEARLY) + reordered), None)


def as_typed(settings: Settings, names: list[str]) -> Data:
    """Return those variables that differ from their defaults, in a form that `normalise` reads back."""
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
    for role in ("ofed", "nvidia_driver", "amd_driver", "container_toolkit"):
        if getattr(settings, f"{role}_repo_suite") and not getattr(settings, f"{role}_repo_url"):
            problems.append(f"{role}_repo_suite needs {role}_repo_url, the address under which `dists` lies.")
    if settings.rdma_drain == "command" and not (settings.rdma_drain_command and settings.rdma_resume_command):
        problems.append("rdma_drain is command, so set both rdma_drain_command and rdma_resume_command.")
    if sum(getattr(settings, name) is not None for name in ADDRESS_SOURCES) > 1:
        problems.append(f"Set only one of {listed(ADDRESS_SOURCES)}.")
    problems += rails.problems(
        settings.fabric_network_rails or (), settings.fabric_network_layout, settings.fabric_network_routes
    )
    if settings.roce_qos and settings.nccl_settings.get("NCCL_IB_TC") not in (None, str(settings.roce_tos)):
        problems.append(
            f"With roce_qos, NCCL_IB_TC is {settings.roce_tos}. Take it out of nccl_settings, or set roce_dscp."
        )
    firmware = settings.roce_firmware
    allows_vfs = firmware.get("SRIOV_EN", "1").lower() in ("1", "true")
    if settings.sriov_vfs and not (allows_vfs and _is_at_least(firmware.get("NUM_OF_VFS", "127"), settings.sriov_vfs)):
        problems.append("roce_firmware allows fewer VFs than sriov_vfs. Take SRIOV_EN and NUM_OF_VFS out of it.")
    if settings.rdma_ibgda and settings.nvidia_driver_options.keys() & {
        "NVreg_RegistryDwords",
        "NVreg_EnableStreamMemOPs",
    }:
        problems.append(
            "rdma_ibgda sets NVreg_RegistryDwords and NVreg_EnableStreamMemOPs, and only one value of each can count."
            " Take them out of nvidia_driver_options, or set all of IBGDA's options there and unset rdma_ibgda."
        )
    if settings.nccl_ib_partition and "NCCL_IB_PKEY" in settings.nccl_settings:
        problems.append("NCCL_IB_PKEY follows from the host's partition. Take it out of nccl_settings.")
    if settings.rdma_image and settings.host_command_install is False:
        problems.append("An image needs the gpufabric command. Unset host_command_install; see host_command_at_boot.")
    if settings.host_command_textfile and not settings.host_command_check_minutes:
        problems.append("host_command_textfile is written by the timer. Set host_command_check_minutes too.")
    if settings.rdma_kernel_upgrade and (settings.rdma_kernel or settings.rdma_image):
        problems.append("rdma_kernel_upgrade is for a running host. Unset it, or unset rdma_kernel and rdma_image.")
    if settings.rdma_snapshot and settings.rdma_sysroot != "/":
        problems.append("rdma_snapshot and rdma_sysroot each replace the live host: set only one.")
    return problems


def _is_at_least(number: str, least: int) -> bool:
    return number.isdecimal() and int(number) >= least
