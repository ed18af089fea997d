"""IMEX, which lets the GPUs of one NVLink domain, such as an NVL72 rack, use each other's memory across hosts."""

from __future__ import annotations

import re

from .. import paths
from ..facts import Facts
from ..lookups import text_of

SERVICE = "nvidia-imex"


def has_node_list(facts: Facts) -> bool:
    return bool(re.search(r"^[ \t]*[^#\s]", text_of(facts, paths.IMEX_NODES), re.MULTILINE))


def cliques(facts: Facts) -> list[str]:
    """Return the NVLink partitions of the host's GPUs, each once. Only GPUs of one clique reach each other."""
    health = facts["gpu_query"]["gpus"].values() if "gpu_query" in facts else ()
    return sorted({clique for gpu in health if (clique := gpu.get("clique"))})
