"""AMD's GPUs, and the path that RCCL would take to their memory."""

from __future__ import annotations

from .. import hardware
from ..facts import Facts
from ..state import amdgpu

DMABUF_KEY = "NCCL_DMABUF_ENABLE"  # RCCL, unlike NCCL, leaves DMA-BUF off without it


def gpus(facts: Facts) -> list[str]:
    return [gpu["pci"] for gpu in facts["gpus"] if gpu["vendor"] == hardware.AMD]


def lacks_peer_memory(facts: Facts) -> bool:
    """Return whether amdgpu is known to have no peer memory. RCCL itself believes in it once the kernel has the API."""
    if amdgpu.has_registered(facts):
        return False
    has_api, modules = facts.get("job_needs", {}).get("has_peer_memory_symbol"), facts["modules"]
    # A driver from a container, as under AMD's GPU operator, has no file on the host.
    is_unknown = amdgpu.runs_amds_build(facts) and amdgpu.MODULE not in modules["installed"]
    return has_api is False or (has_api is True and not is_unknown and not amdgpu.is_linked_to_rdma(facts))


def takes_dmabuf(facts: Facts) -> bool:
    return lacks_peer_memory(facts) and bool(facts.get("job_needs", {}).get("has_p2p_dmabuf"))
