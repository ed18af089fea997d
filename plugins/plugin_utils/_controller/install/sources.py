"""Where each half of the stack comes from, and why. `auto` decides from the hardware and from what works."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import listed, version_of
from ....module_utils._gpufabric.state import amdgpu, devices, stack
from ..work.host import Host
from .record import AMD_DRIVER, DRIVER, INSTALLING, OFED, install_record, is_managed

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
    if is_for_other_gpus(host):
        return Choice("existing", "the GPUs are not NVIDIA's")
    return Choice("nvidia", "the host has no driver")


def of_amd_driver(host: Host) -> Choice:
    facts, source = host.facts, host.settings.amd_driver_source
    if source != "auto":
        return Choice(source, f"amd_driver_source is {source}")
    recorded = install_record(host, AMD_DRIVER).get("source")
    has_driver = "amdgpu" in facts["modules"]["installed"] or any(map(AMD_DRIVER.has_version_in, facts["packages"]))
    if recorded and (is_managed(host, AMD_DRIVER) or not has_driver):
        return Choice(recorded, "an earlier run installed it")
    if has_driver or amdgpu.runs_amds_build(facts):
        return Choice("existing", "someone else installed it")
    if facts.get("builder_has_amd_gpus"):
        return Choice("amd", "the image is built on AMD's GPUs")
    if not amdgpu.compute_gpus(facts):
        return Choice("existing", "the host has no Instinct GPU to drive")
    if not amdgpu.drives_gpus(facts):
        return Choice("amd", "the GPUs have no driver")
    if _has_amds_dmabuf(host):
        return Choice("existing", "the kernel's own amdgpu drives the GPUs, with DMA-BUF")
    if not (facts["peer_memory"]["offered"] or installs_doca(host)):
        return Choice("existing", "the kernel's own amdgpu drives the GPUs, and the RDMA stack has no peer memory")
    return Choice("amd", "the kernel has no DMA-BUF between devices, and its own amdgpu has no peer memory")


def concerns_amd(host: Host) -> bool:
    """Return whether the role amd_driver has anything to decide on this host."""
    facts = host.facts
    is_asked_for = host.settings.amd_driver_source not in ("auto", "existing") or facts.get("builder_has_amd_gpus")
    has_records = any(path in facts["files"] for path in (paths.AMD_RECORD, paths.AMD_EARLIER))
    return bool(is_asked_for or has_records or devices.has_amd_gpus(facts) or devices.has_only_other_gpus(facts))


def is_for_other_gpus(host: Host) -> bool:
    """Return whether the host's GPUs are not NVIDIA's. An image that is yet to get AMD's driver counts too."""
    if host.facts["gpus"] or stack.has_driver(host.facts):
        return devices.has_only_other_gpus(host.facts)
    gets_nvidias = host.settings.nvidia_driver_source not in ("auto", "existing")
    return not gets_nvidias and (installs_amd_driver(host) or devices.has_only_other_gpus(host.facts))


def installs_amd_driver(host: Host) -> bool:
    return of_amd_driver(host).source != "existing"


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
    has_managed_driver = is_managed(host, DRIVER) or is_managed(host, AMD_DRIVER)
    if facts["devices"] and not has_managed_driver and (path := _working_gpudirect(host)):
        return f"someone else's GPU driver has GPUDirect already, through {path}"
    return None


def _working_gpudirect(host: Host) -> str | None:
    facts = host.facts
    if stack.runs_peermem(facts):
        return "a loaded peer-memory module"
    if host.settings.rdma_gpudirect == "peermem":
        return None
    if (amdgpu.drives_gpus(facts) and _has_amds_dmabuf(host)) or not stack.dmabuf_obstacles(facts):
        return "DMA-BUF"
    return None


def _has_amds_dmabuf(host: Host) -> bool:
    """Return whether the kernel has the DMA-BUF support that RCCL needs.

    A kernel whose configuration cannot be read is judged by its version, so that a working host is left alone.
    """
    is_new_enough = version_of(host.kernel)[:2] >= stack.DMABUF_KERNEL
    return is_new_enough and host.facts.get("job_needs", {}).get("has_p2p_dmabuf") is not False
