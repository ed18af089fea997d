"""AMD's GPUs, and the path that RCCL would take to their memory."""

from __future__ import annotations

from .. import hardware
from ..facts import Facts

DMABUF_KEY = "NCCL_DMABUF_ENABLE"  # RCCL, unlike NCCL, leaves DMA-BUF off without it


def gpus(facts: Facts) -> list[str]:
    return [gpu["pci"] for gpu in facts["gpus"] if gpu["vendor"] == hardware.AMD]


def lacks_peer_memory(facts: Facts) -> bool:
    """False where that could not be read."""
    needs = facts.get("job_needs", {})
    return "amdkfd" not in needs.get("memory_peers", []) and needs.get("has_peer_memory_symbol") is False


def takes_dmabuf(facts: Facts) -> bool:
    return lacks_peer_memory(facts) and bool(facts.get("job_needs", {}).get("has_p2p_dmabuf"))
