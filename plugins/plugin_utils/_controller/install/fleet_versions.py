"""The versions that a new host gets from the hosts that are in service already."""

from __future__ import annotations

from collections import Counter
from typing import Callable, Literal

from ....module_utils._gpufabric.common import version_of
from ..work.host import Host


def usual(host: Host, what: Literal["doca", "driver", "nvlsm"], suits: Callable[[str], object] = bool) -> str | None:
    """Return the commonest version that suits, among hosts with the same GPU models. In a tie the newest wins."""
    if host.settings.rdma_image:
        return None
    models = sorted({gpu["model"] for gpu in host.facts["gpus"]})
    counts: Counter[str] = Counter()
    for peers in host.peers():
        if peers["gpus"] == models and (version := peers[what]) and suits(version):
            counts[version] += peers["hosts"]
    return max(counts, key=lambda version: (counts[version], version_of(version)), default=None)
