"""Where each half of the stack comes from, and why. `auto` decides from the hardware and from what works."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._gpufabric.common import listed, version_of
from ....module_utils._gpufabric.state import devices, stack
from ..work.host import Host
from .record import DRIVER, INSTALLING, OFED, install_record, is_managed

_DOCA_SOURCES = ("nvidia", "preconfigured")


class Choice(NamedTuple):
    source: str
    reason: str  # it follows "because"


def of_rdma_stack(host: Host) -> Choice:
    if host.settings.ofed_source != "auto":
        return Choice(host.settings.ofed_source, f"ofed_source is {host.settings.ofed_source}")
    record = install_record(host, OFED)
    recorded, has_ofed = record.get("source", ""), stack.has_ofed(host.facts)
    if recorded in _DOCA_SOURCES and (has_ofed or record.get("state") == INSTALLING) and is_managed(host, OFED):
        return Choice(recorded, "an earlier run installed it")
    if has_ofed:
        return Choice("existing", "someone else installed OFED")
    if recorded == "inbox":
        return Choice("inbox", "an earlier run chose it")
    if host.settings.rdma_image:
        return Choice(recorded or "nvidia", "this is an image")
    if reason := _reason_against_doca(host):
        return Choice("inbox", reason)
    return Choice(recorded or "nvidia", "the host has NVIDIA's NICs")


def of_driver(host: Host) -> Choice:
    if host.settings.nvidia_driver_source != "auto":
        source = host.settings.nvidia_driver_source
        return Choice(source, f"nvidia_driver_source is {source}")
    recorded, has_driver = install_record(host, DRIVER).get("source"), stack.has_driver(host.facts)
    if recorded and (is_managed(host, DRIVER) or not has_driver):
        return Choice(recorded, "an earlier run installed it")
    if has_driver:
        return Choice("existing", "someone else installed it")
    if devices.has_only_other_gpus(host.facts):
        return Choice("existing", "the GPUs are not NVIDIA's")
    return Choice("nvidia", "the host has no driver")


def installs_doca(host: Host) -> bool:
    return of_rdma_stack(host).source in _DOCA_SOURCES


def installs_driver(host: Host) -> bool:
    return of_driver(host).source != "existing"


def intended_gpudirect(host: Host) -> str:
    """Return `peermem` or `dmabuf`, for the RDMA stack that the host is to have."""
    if host.settings.rdma_gpudirect == "auto" and installs_doca(host):
        return "peermem"
    return stack.gpudirect(host.facts, host.settings)


def _reason_against_doca(host: Host) -> str | None:
    facts = host.facts
    if others := devices.other_vendors_rdma_devices(facts):
        return f"DOCA-OFED would disable another vendor's RDMA devices ({listed(others)})"
    nvidia_nics = devices.nvidia_nics(facts)
    if not nvidia_nics and host.settings.rdma_nic_model == "auto":
        return "the host has no NIC from NVIDIA"
    if not facts["devices"] and len(devices.other_vendors_nics(facts)) > len(nvidia_nics):
        return "most of the host's RDMA NICs are another vendor's, which DOCA-OFED cannot drive"
    if facts["devices"] and not is_managed(host, DRIVER) and (path := _working_gpudirect(host)):
        return f"someone else's GPU driver has GPUDirect already, through {path}"
    return None


def _working_gpudirect(host: Host) -> str | None:
    facts = host.facts
    if stack.runs_peermem(facts):
        return "a loaded peer-memory module"
    if host.settings.rdma_gpudirect == "peermem":
        return None
    has_amdgpu = any(facts["pci"][gpu["pci"]].get("driver") == "amdgpu" for gpu in facts["gpus"])
    if (has_amdgpu and version_of(host.kernel)[:2] >= stack.DMABUF_KERNEL) or not stack.dmabuf_obstacles(facts):
        return "DMA-BUF"
    return None
