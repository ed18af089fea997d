"""What the GPUs' PCIe links can carry, in Gb/s, which may be less than the rails can."""

from __future__ import annotations

from ....module_utils._gpufabric.fabric.topology import gigabits
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state.devices import gpus_on_cpu_link

_PAYLOAD_SHARE = 0.8  # of a link's rate, after the packets' headers and flow control


def gpu_link_capacity(facts: Facts, gpu: str) -> float | None:
    """Return what a GPU's PCIe link is made to carry, so that a degraded slot shows as a low result."""
    link = facts["pci"][gpu].get("max_link")
    return _PAYLOAD_SHARE * gigabits(link) if link and gpu not in gpus_on_cpu_link(facts) else None


def ring_limit(facts: Facts) -> float | None:
    """Return the bandwidth to which the GPUs' PCIe links limit a ring.

    Without NVLink, all of a host's traffic passes through each of its GPUs' links in turn.
    """
    health = facts["gpu_query"]["gpus"] if "gpu_query" in facts else {}
    if any(gpu["nvlinks_up"] for gpu in health.values()):
        return None
    capacities = (gpu_link_capacity(facts, gpu) for gpu in health if gpu in facts["pci"])
    return min(filter(None, capacities), default=None)


def host_capacity(rates: list[float], gpu_limit: float | None) -> float:
    return min(sum(rates), gpu_limit or sum(rates))
