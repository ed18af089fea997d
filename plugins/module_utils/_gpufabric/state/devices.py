"""Which kinds of hardware a host has."""

from __future__ import annotations

from typing import Callable

from .. import hardware
from ..facts import Facts
from ..probe.pci import nvswitch_slots, slot_of, without_console

_NVSWITCH_CLASS = "0680"
_NIC_CLASSES = ("02", "0c06")


def has_only_other_gpus(facts: Facts) -> bool:
    """Return whether the host has GPUs, and none of NVIDIA's.

    An image has no GPUs, so its driver tells which it is for.
    """
    if not facts["gpus"]:
        return "amdgpu" in facts["modules"]["installed"] and "nvidia" not in facts["modules"]["installed"]
    return not any(gpu["vendor"] in (hardware.NVIDIA, None) for gpu in facts["gpus"])


def needs_no_gpudirect(facts: Facts) -> bool:
    """Return whether the GPUs are another vendor's, or work in the host's own memory as GB10 does."""
    models = gpu_models(facts)
    return has_only_other_gpus(facts) or (bool(models) and not any(model.gpudirect for model in models))


def nvidia_gpus(facts: Facts) -> list[str]:
    return [gpu["pci"] for gpu in facts["gpus"] if gpu["vendor"] == hardware.NVIDIA]


def compute_gpus(facts: Facts) -> list[str]:
    return without_console(facts["pci"], [gpu["pci"] for gpu in facts["gpus"]])


def nvidia_compute_gpus(facts: Facts) -> list[str]:
    return [address for address in compute_gpus(facts) if address in nvidia_gpus(facts)]


def has_mig(facts: Facts) -> bool:
    return "gpu_query" in facts and any(gpu["mig"] for gpu in facts["gpu_query"]["gpus"].values())


def has_amd_gpus(facts: Facts) -> bool:
    return any(gpu["vendor"] == hardware.AMD for gpu in facts["gpus"])


def nvidia_nics(facts: Facts) -> list[str]:
    """Return the PCI addresses of NVIDIA's network functions, without those that manage NVSwitches."""
    managing = nvswitch_slots(facts["pci"])
    return [
        address
        for address, function in facts["pci"].items()
        if function["vendor"] == hardware.MELLANOX
        and (function["class"] or "02").startswith(_NIC_CLASSES)
        and slot_of(address) not in managing
    ]


def other_vendors_nics(facts: Facts) -> list[str]:
    """Return the PCI addresses of other vendors' NICs that could do RDMA, whether or not their driver is loaded."""
    return [
        address
        for address, function in facts["pci"].items()
        if function["vendor"] != hardware.MELLANOX and hardware.nic_model(function["vendor"], function["device"])
    ]


def other_vendors_rdma_devices(facts: Facts) -> list[str]:
    return [
        device["name"]
        for device in facts["devices"]
        if device["pci"] and not device.get("software")
        if facts["pci"][device["pci"]]["vendor"] not in (hardware.MELLANOX, None)
    ]


def geforce_gpus(facts: Facts) -> list[str]:
    health = facts["gpu_query"]["gpus"] if "gpu_query" in facts else {}
    return [
        address
        for address in nvidia_compute_gpus(facts)
        if facts["pci"][address]["device"] in hardware.GEFORCE
        or (address in health and "GeForce" in health[address]["name"])
    ]


def can_have_gpudirect(facts: Facts) -> bool:
    """Return whether NVIDIA's GPUDirect applies. It also does to a host with no GPU, such as an image."""
    only_geforce = bool(facts["gpus"]) and len(geforce_gpus(facts)) == len(facts["gpus"])
    return not (needs_no_gpudirect(facts) or only_geforce)


def gpus_on_cpu_link(facts: Facts) -> list[str]:
    models = {gpu["pci"]: hardware.gpu_model(gpu["vendor"], gpu["device"]) for gpu in facts["gpus"]}
    return [address for address, model in models.items() if model and model.on_cpu_link]


def nvswitches(facts: Facts) -> list[str]:
    return [
        address
        for address, function in facts["pci"].items()
        if function["vendor"] == hardware.NVIDIA and (function["class"] or "").startswith(_NVSWITCH_CLASS)
    ]


def has_nvswitch(facts: Facts) -> bool:
    return has_nvlink5(facts) or bool(nvswitches(facts))


def has_nvlink(facts: Facts) -> bool:
    health = facts["gpu_query"]["gpus"].values() if "gpu_query" in facts else ()
    has_modules = any(facts["pci"][gpu]["device"] in hardware.SXM for gpu in nvidia_gpus(facts))
    return len(facts["gpus"]) > 1 and (has_modules or has_nvswitch(facts) or any(gpu["nvlinks_up"] for gpu in health))


def has_nvlink5(facts: Facts) -> bool:
    """Return whether the host has fifth-generation NVSwitches.

    On B200 and B300 the NVSwitches are not on the PCI bus, and a ConnectX manages them.
    """
    return any(function.get("nvswitch_management") for function in facts["pci"].values())


def gpu_models(facts: Facts) -> list[hardware.Gpu]:
    return [model for gpu in facts["gpus"] if (model := hardware.gpu_model(gpu["vendor"], gpu["device"]))]


def has_imex(facts: Facts) -> bool:
    return any(model.imex for model in gpu_models(facts))


def data_direct_functions(facts: Facts) -> list[str]:
    return [
        address for address, each in facts["pci"].items() if (each["vendor"], each["device"]) == hardware.DATA_DIRECT
    ]


def has_data_direct(facts: Facts) -> bool:
    return bool(data_direct_functions(facts))


# What `gpufabric has` can be asked.
HARDWARE: dict[str, Callable[[Facts], bool]] = {
    "nvidia-gpu": lambda facts: bool(nvidia_gpus(facts)),
    "nvswitch": has_nvswitch,
    "imex": has_imex,
}
