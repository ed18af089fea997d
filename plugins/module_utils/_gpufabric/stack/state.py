"""What the facts say about the installed stack. The steps and the checks read it alike."""

from __future__ import annotations

import re
from typing import Callable

from .. import hardware, paths
from ..common import Data, version_of
from ..settings import Settings

DMABUF_KERNEL = (5, 12)
_NVSWITCH_CLASS = "0680"
_OFED_PACKAGE = re.compile(r"mlnx-of|doca-(ofed|all|networking|roce|host-basic)$")
_DRIVER_PACKAGE = re.compile(
    r"(linux-modules-|kmod-)nvidia|nvidia-(open|driver|dkms|kernel|headless)(?!-(pinning|local-repo|assistant))|cuda-drivers"
)


def has_ofed(facts: Data) -> bool:
    modules = facts["modules"]
    return bool(
        facts["ofed"]["present"]
        or any("mlx_compat" in modules[where] for where in ("installed", "loaded"))
        or any(map(_OFED_PACKAGE.match, facts["packages"]))
    )


def has_driver(facts: Data) -> bool:
    modules = facts["modules"]
    return bool(
        facts["driver"]["runfile"]
        or facts["driver"]["loaded_version"]
        or any("nvidia" in modules[where] for where in ("installed", "loaded"))
        or any(map(_DRIVER_PACKAGE.match, facts["packages"]))
    )


def has_only_other_gpus(facts: Data) -> bool:
    return bool(facts["gpus"]) and not any(gpu["vendor"] in (hardware.NVIDIA, None) for gpu in facts["gpus"])


def has_nvswitch(facts: Data) -> bool:
    return has_nvlink5(facts) or any(
        function["vendor"] == hardware.NVIDIA and (function["class"] or "").startswith(_NVSWITCH_CLASS)
        for function in facts["pci"].values()
    )


def has_nvlink5(facts: Data) -> bool:
    """On B200 and B300 the NVSwitches are not on the PCI bus, and a ConnectX manages them."""
    return any(function.get("nvswitch_management") for function in facts["pci"].values())


def gpu_models(facts: Data) -> list[hardware.Gpu]:
    return [model for gpu in facts["gpus"] if (model := hardware.gpu_model(gpu["vendor"], gpu["device"]))]


def has_imex(facts: Data) -> bool:
    return any(model.imex for model in gpu_models(facts))


HARDWARE: dict[str, Callable[[Data], bool]] = {
    "nvidia-gpu": lambda facts: any(gpu["vendor"] == hardware.NVIDIA for gpu in facts["gpus"]),
    "nvswitch": has_nvswitch,
    "imex": has_imex,
}


def gpudirect(facts: Data, settings: Settings) -> str:
    """`peermem` or `dmabuf`, for the RDMA stack that is installed now."""
    if settings.rdma_gpudirect != "auto":
        return settings.rdma_gpudirect
    loaded = {"nvidia_peermem", "nv_peer_mem"} & set(facts["modules"]["loaded"])
    return "peermem" if facts["peer_memory"]["offered"] or has_ofed(facts) or loaded else "dmabuf"


def dmabuf_obstacles(facts: Data) -> list[str]:
    kernel = facts["kernel"]["target"]
    obstacles = {
        f"the kernel is {kernel}, older than 5.12": kernel and version_of(kernel)[:2] < DMABUF_KERNEL,
        "the NVIDIA modules are the proprietary ones": facts["driver"]["open"] is False,
        "no NVIDIA driver with open modules was found": facts["driver"]["open"] is None,
        "the GPUs are older than Turing": any(model.modules == "proprietary" for model in gpu_models(facts)),
    }
    return [obstacle for obstacle, applies in obstacles.items() if applies]


def peermem_fault(facts: Data) -> tuple[str, str] | None:
    """The finding id and the cause, if the installed nvidia_peermem could never load."""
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
    return None


def reboot_causes(facts: Data) -> dict[str, str]:
    """By the step that each comes from: why what runs is not what is installed."""
    kernel, boot = facts["kernel"], facts["boot"]
    if facts["os"]["contained"] or kernel["running"] != kernel["target"] or not boot["changed_since_boot"]:
        return {}
    loaded, installed = facts["modules"]["loaded"], facts["modules"]["installed"]

    def is_stale(name: str) -> bool:
        running, on_disk = loaded.get(name, {}), installed.get(name, {})
        return any(
            running.get(key) and on_disk.get(key) not in (None, running[key]) for key in ("version", "srcversion")
        )

    causes = {}
    inbox_runs = "mlx_compat" not in loaded and {"ib_core", "mlx5_core"} & set(loaded)
    if "mlx_compat" in installed and (inbox_runs or any(map(is_stale, ("mlx_compat", "ib_core", "mlx5_core")))):
        causes["ofed"] = "the RDMA modules that run are not the installed OFED's"
    if "nvidia" in installed and "nouveau" in loaded:
        causes["nvidia_driver"] = "nouveau is loaded"
    elif "nvidia" in installed and "nvidia" in loaded and (is_stale("nvidia") or _flavour_changed(facts)):
        causes["nvidia_driver"] = "the NVIDIA driver that runs is not the installed one"
    if boot["passthrough_configured"] and not boot["passthrough_active"]:
        causes["host_tuning"] = "the kernel's command line gained IOMMU passthrough"
    return causes


def is_ours(facts: Data, step: str, settings: Settings) -> bool:
    """Whether we installed what a step looks after, and so may reboot for it."""
    if step == "host_tuning":
        return settings.host_tuning_iommu_passthrough
    path, source = (
        (paths.OFED_CLAIM, settings.ofed_source)
        if step == "ofed"
        else (paths.DRIVER_CLAIM, settings.nvidia_driver_source)
    )
    return path in facts["files"] and source != "existing"


def _flavour_changed(facts: Data) -> bool:
    return facts["driver"]["loaded_open"] not in (None, facts["driver"]["open"])
