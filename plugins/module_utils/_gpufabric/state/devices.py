"""Which kinds of hardware a host has."""

from __future__ import annotations

from typing import Callable

from .. import hardware
from ..facts import Facts

_NVSWITCH_CLASS = "0680"


def has_only_other_gpus(facts: Facts) -> bool:
    return bool(facts["gpus"]) and not any(gpu["vendor"] in (hardware.NVIDIA, None) for gpu in facts["gpus"])


def has_nvswitch(facts: Facts) -> bool:
    return has_nvlink5(facts) or any(
        function["vendor"] == hardware.NVIDIA and (function["class"] or "").startswith(_NVSWITCH_CLASS)
        for function in facts["pci"].values()
    )


def has_nvlink5(facts: Facts) -> bool:
    """On B200 and B300 the NVSwitches are not on the PCI bus, and a ConnectX manages them."""
    return any(function.get("nvswitch_management") for function in facts["pci"].values())


def gpu_models(facts: Facts) -> list[hardware.Gpu]:
    return [model for gpu in facts["gpus"] if (model := hardware.gpu_model(gpu["vendor"], gpu["device"]))]


def has_imex(facts: Facts) -> bool:
    return any(model.imex for model in gpu_models(facts))


def has_data_direct(facts: Facts) -> bool:
    return any((function["vendor"], function["device"]) == hardware.DATA_DIRECT for function in facts["pci"].values())


# What `gpufabric has` can be asked.
HARDWARE: dict[str, Callable[[Facts], bool]] = {
    "nvidia-gpu": lambda facts: any(gpu["vendor"] == hardware.NVIDIA for gpu in facts["gpus"]),
    "nvswitch": has_nvswitch,
    "imex": has_imex,
}
