"""What the facts say about the installed stack. The planners and the checks read it alike."""

from __future__ import annotations

from typing import NamedTuple

from ..common import upstream, version_of
from ..facts import Facts
from ..package_names import DOCA_PROFILE, is_driver
from ..settings.variables import Settings
from . import amdgpu
from .devices import gpu_models
from .reboot import stale_modules

DMABUF_KERNEL = (5, 12)


def has_module(facts: Facts, name: str) -> bool:
    return name in facts["modules"]["installed"] or name in facts["modules"]["loaded"]


def has_ofed(facts: Facts) -> bool:
    return bool(
        facts["ofed"]["present"]
        or has_module(facts, "mlx_compat")
        or any(name.startswith("mlnx-of") or DOCA_PROFILE.fullmatch(name) for name in facts["packages"])
    )


def has_driver(facts: Facts) -> bool:
    return bool(
        facts["driver"]["runfile"]
        or facts["driver"]["loaded_version"]
        or has_module(facts, "nvidia")
        or any(map(is_driver, facts["packages"]))
    )


def has_verbs(facts: Facts) -> bool:
    """Return whether the host has rdma-core and its providers, from whatever source."""
    names = facts["packages"].keys()
    return "rdma-core" in names and bool(names & {"ibverbs-providers", "libibverbs"})


def doca_profile(facts: Facts) -> str | None:
    """Return the version of the installed DOCA profile, such as 3.2.3-019000."""
    return next((version for name, version in facts["packages"].items() if DOCA_PROFILE.fullmatch(name)), None)


class Versions(NamedTuple):
    doca: str | None
    driver: str | None
    nvlsm: str | None


def versions(facts: Facts) -> Versions:
    return Versions(
        upstream(doca_profile(facts) or "") or None,
        facts["driver"]["loaded_version"] or facts["driver"]["installed_version"] or amdgpu.version(facts),
        upstream(facts["packages"].get("nvlsm", "")) or None,
    )


def runs_peermem(facts: Facts) -> bool:
    return "nvidia_peermem" in facts["modules"]["loaded"] or "nv_peer_mem" in facts["modules"]["loaded"]


def gpudirect(facts: Facts, settings: Settings) -> str:
    """Return `peermem` or `dmabuf`, for the RDMA stack that is installed now."""
    if settings.rdma_gpudirect != "auto":
        return settings.rdma_gpudirect
    return "peermem" if facts["peer_memory"]["offered"] or has_ofed(facts) or runs_peermem(facts) else "dmabuf"


def dmabuf_obstacles(facts: Facts, *, with_driver: bool = True) -> list[str]:
    """Return why DMA-BUF cannot work. Without `with_driver`, only the reasons that a new driver would leave."""
    kernel = facts["kernel"]["target"]
    obstacles = {
        f"the kernel is {kernel}, older than 5.12": kernel and version_of(kernel)[:2] < DMABUF_KERNEL,
        "the NVIDIA modules are the proprietary ones": with_driver and facts["driver"]["open"] is False,
        "no NVIDIA driver with open modules was found": with_driver and facts["driver"]["open"] is None,
        "the GPUs are older than Turing": any(model.modules == "proprietary" for model in gpu_models(facts)),
    }
    return [obstacle for obstacle, applies in obstacles.items() if applies]


def peermem_fault(facts: Facts) -> tuple[str, str] | None:
    """Return the finding id and the cause, if the installed nvidia_peermem could never load."""
    module, api = facts["modules"]["installed"].get("nvidia_peermem"), facts["peer_memory"]
    if module is None:
        return None
    if not module["depends"] and not api["imported_checksum"]:
        return "peermem_stub", f"{module['path']} is a stub: the driver was built before OFED, so it fails with EINVAL."
    if not api["offered"] and api["default_tree_kernel"] not in (None, facts["kernel"]["target"]):
        return "peermem_mismatch", (
            f"OFED is not built for {facts['kernel']['target']}, so nvidia_peermem was built against"
            f" /usr/src/ofa_kernel/default, which is the tree of {api['default_tree_kernel']}."
        )
    if api["imported_checksum"] and api["exported_checksum"] not in (None, api["imported_checksum"]):
        return "peermem_mismatch", "nvidia_peermem was built against another OFED than the one that is installed."
    # With no checksum to go by, only a module that is loaded beside the installed OFED is known to fit.
    is_proven = "nvidia_peermem" in facts["modules"]["loaded"] and "ofed" not in stale_modules(facts)
    if api.get("ofed_is_newer") and not is_proven:
        return "peermem_mismatch", "nvidia_peermem was built before the OFED that is installed."
    return None
