"""Which packages make up a driver, by source, distribution, branch and hardware."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.state import devices
from ..work.host import Host
from .package import Package
from .platform import Platform

_LAST_FOR_VOLTA = 580
_OPEN_ONLY_SINCE = 620
_UNSUFFIXED_SINCE = 580
_UBUNTU_UNSUFFIXED_SINCE = 590


class DriverSet(NamedTuple):
    locked: list[str]  # at the driver's version; the first one tells which versions exist
    others: list[str]
    services: list[str]
    optional: list[str]  # installed with a new driver, if the source has them at its version
    parts: list[str]  # the same, and named in a plan too, as the metapackage could do without them

    def at(self, version: str) -> list[Package]:
        return [*(Package(name, version) for name in self.locked), *map(Package, self.others)]


def driver_set(host: Host, platform: Platform, source: str, branch: int, flavour: str) -> DriverSet:
    facts, settings = host.facts, host.settings
    _require_branch_fits(host, branch, flavour)
    from_nvidia = source != "distribution"
    chosen = DriverSet(["nvidia-open" if flavour == "open" else "cuda-drivers"], [], [], [], [])
    if not from_nvidia:
        chosen = _distribution_set(platform, branch, flavour)
    elif settings.nvidia_driver_compute_only:
        chosen = DriverSet(_compute_only(platform, branch, flavour), [], [], ["nvidia-persistenced"], [])
    elif platform.name == "ubuntu":
        # Ubuntu's own server driver would satisfy the metapackage, and stay.
        ending = f"{_ubuntu_suffix(branch)}{'-open' if flavour == 'open' else ''}"
        chosen.parts.extend([f"nvidia-driver{ending}", f"nvidia-dkms{ending}"])
    suffix = "" if from_nvidia and branch >= _UNSUFFIXED_SINCE else f"-{branch}"
    if settings.nvidia_driver_persistenced:
        chosen.services.append("nvidia-persistenced")

    # An image may boot on any hardware, so it gets every companion.
    everything = settings.rdma_image and from_nvidia
    switches, nvlink5 = devices.has_nvswitch(facts), devices.has_nvlink5(facts)
    imex = devices.has_imex(facts)
    if not from_nvidia and (nvlink5 or (platform.name != "ubuntu" and (switches or imex))):
        raise InputError(
            "This host's NVLink needs fabric manager, nvlsm or IMEX, which the collection installs only from NVIDIA's"
            " repository. Set nvidia_driver_source=nvidia."
        )
    if switches or everything:
        old_rpm = platform.manager == "dnf" and suffix
        chosen.locked.append("nvidia-fabric-manager" if old_rpm else f"nvidia-fabricmanager{suffix}")
        chosen.services.append("nvidia-fabricmanager")
        chosen.optional.append(f"libnvidia-nscq{suffix}")
    if nvlink5 or everything:
        chosen.others.append("nvlsm")
        chosen.optional.append(f"libnvsdm{suffix}")
    chosen.others.extend(settings.nvidia_driver_extra_packages)
    if imex or everything:
        chosen.locked.append(f"nvidia-imex{suffix}")
        chosen.services.append("nvidia-imex")
    return chosen


def _require_branch_fits(host: Host, branch: int, flavour: str) -> None:
    old = [model.name for model in devices.gpu_models(host.facts) if model.modules == "proprietary"]
    if old and branch > _LAST_FOR_VOLTA:
        raise InputError(
            f"Driver branch {branch} cannot drive these GPUs ({old[0]}). Set nvidia_driver_branch={_LAST_FOR_VOLTA},"
            " which is the last branch that can."
        )
    if flavour == "proprietary" and branch >= _OPEN_ONLY_SINCE:
        raise InputError(
            f"Driver branch {branch} has no proprietary modules. Set nvidia_driver_modules=open, or choose an older"
            " branch."
        )


def _ubuntu_suffix(branch: int) -> str:
    return "" if branch >= _UBUNTU_UNSUFFIXED_SINCE else f"-{branch}"


def _compute_only(platform: Platform, branch: int, flavour: str) -> list[str]:
    is_open = flavour == "open"
    if platform.name == "ubuntu":
        suffix = _ubuntu_suffix(branch)
        return [f"nvidia-dkms{suffix}{'-open' if is_open else ''}", f"libnvidia-compute{suffix}"]
    if platform.name == "debian":
        return ["nvidia-kernel-open-dkms" if is_open else "nvidia-kernel-dkms", "nvidia-driver-cuda"]
    return ["kmod-nvidia-open-dkms" if is_open else "kmod-nvidia-latest-dkms", "nvidia-driver-cuda"]


def _distribution_set(platform: Platform, branch: int, flavour: str) -> DriverSet:
    is_open = flavour == "open"
    if platform.name == "ubuntu":
        driver = f"nvidia-headless-{branch}-server{'-open' if is_open else ''}"
        return DriverSet([driver, f"nvidia-utils-{branch}-server"], [], [], [], [])
    if platform.name == "debian":
        driver = "nvidia-open-kernel-dkms" if is_open else "nvidia-kernel-dkms"
        return DriverSet([driver, "libcuda1", "nvidia-smi"], ["nvidia-persistenced"], [], [], [])
    raise InputError("This distribution ships no NVIDIA driver. Set nvidia_driver_source to nvidia or preconfigured.")
