"""What a package's name says about it."""

from __future__ import annotations

import re
from collections.abc import Iterable

FIRMWARE_UPDATER = "mlnx-fw-updater"  # installing or upgrading it flashes the NICs
NFS_MODULES, NVME_MODULES = "mlnx-nfsrdma-dkms", "mlnx-nvme-dkms"
AMD_MODULES, AMD_FIRMWARE = "amdgpu-dkms", "amdgpu-dkms-firmware"
DOCA_PROFILE = re.compile(r"doca-(ofed|all|networking|roce|host-basic)")
KERNEL_RPM = re.compile(r"kernel(-64k|-rt|-debug|-uek)*(-core|-devel|-modules(-core|-extra)?)?")
_RUNTIME_PACKAGES = {
    "docker": ("docker-ce", "docker.io", "moby-engine"),
    "containerd": ("containerd", "containerd.io", "moby-containerd"),
    "podman": ("podman",),
}
_RDMA_PART = re.compile(
    r"""doca- | mlnx- | ofed- | (isert?|srp|knem|xpmem|kernel-mft)-(dkms|modules) | kernel-mft
    | rdma-core | rdmacm-utils | librdmacm | libib(verbs|umad|mad|netdisc) | ibverbs- | infiniband-diags
    | libopensm | opensm | libosm | libxpmem | libucx | ucx
    | (ibacm|srptools|srp_daemon|python3-pyverbs|perftest|ibutils2|openmpi|sharp|hcoll|mft|knem|xpmem)$""",
    re.VERBOSE,
)
_DRIVER_PART = re.compile(
    r"""(lib)?nvidia-(?!container|cuda|docker|fs) | cuda-drivers | libcuda(1|debugger) | libnv(cuvid|optix|sdm)
    | libxnvctrl | nvlsm$ | (linux-(modules|objects|signatures)|kmod|xserver-xorg-video|firmware)-nvidia(?!-fs)""",
    re.VERBOSE | re.IGNORECASE,
)
_DRIVER = re.compile(r"(linux-modules-|kmod-)nvidia|nvidia-(open|driver|dkms|kernel|headless)|cuda-drivers")
# Named like a driver. Ubuntu's NVIDIA kernels depend on linux-modules-nvidia-fs, which is GPUDirect Storage.
_HOLDS_NO_DRIVER = re.compile(r"nvidia-(fs\b|kernel-common|driver-(pinning|local-repo|assistant))")


def is_rdma_part(name: str) -> bool:
    """Return whether it belongs to DOCA-OFED or to the distribution's RDMA stack."""
    return bool(_RDMA_PART.match(name))


def is_nvidia_part(name: str) -> bool:
    """Return whether it belongs to the NVIDIA driver or comes with it."""
    return bool(_DRIVER_PART.match(name))


def is_amd_part(name: str) -> bool:
    return name.startswith(AMD_MODULES)


def is_driver_part(name: str) -> bool:
    """Return whether it belongs to the GPU driver of either vendor."""
    return is_nvidia_part(name) or is_amd_part(name)


def image_metapackages(names: Iterable[str]) -> list[str]:
    """Return those that bring new kernels, such as linux-image-generic-hwe-22.04 or linux-image-6.12-amd64."""
    return [name for name in names if re.fullmatch(r"linux-image-(?!unsigned-|extra-)([0-9]+\.[0-9]+-)?[a-z].*", name)]


def kernel_rpm(release: str) -> tuple[str, str]:
    """Return the name and version of the rpm that holds a kernel such as 5.14.0-570.el9.aarch64+64k."""
    with_architecture, __, flavour = release.partition("+")
    version = with_architecture.rpartition(".")[0]
    if version.endswith("uek"):
        return "kernel-uek", version
    return f"kernel-{flavour}" if flavour else "kernel", version


def is_driver(name: str) -> bool:
    """Return whether it holds or brings the NVIDIA driver's kernel modules."""
    return bool(_DRIVER.match(name)) and not _HOLDS_NO_DRIVER.search(name)


def runtime_of_package(name: str) -> str:
    """Return the container runtime that the package holds, or nothing."""
    return next((runtime for runtime, names in _RUNTIME_PACKAGES.items() if name in names), "")
