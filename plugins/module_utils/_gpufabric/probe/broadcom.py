"""The QoS of a Broadcom port, from `dcb` and the driver's configfs."""

from __future__ import annotations

import json
from collections import Counter

from ..facts import Qos
from ..hardware import BROADCOM_CONFIGFS, BROADCOM_CONGESTION_CONTROL
from . import tools
from .tree import Tree

SEVERAL_PRIORITIES = -1
_PRIORITIES, _DSCPS = range(8), range(64)


def read_qos(tree: Tree, interface: str, device: str | None) -> Qos | None:
    """Return None if `dcb` has no answer for the interface."""
    try:
        pfc, app = (
            json.loads(tools.try_run(tree, "dcb", "-j", "-N", what, "show", "dev", interface))
            for what in ("pfc", "app")
        )
        lossless = [priority for priority in _PRIORITIES if pfc["prio_pfc"][priority]]
        entries = [(int(dscp), int(priority)) for dscp, priority in app.get("dscp_prio", [])]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    counts, mapped = Counter(dscp for dscp, __ in entries), dict(entries)
    folder = f"{BROADCOM_CONFIGFS}/{device}/ports/1/cc"
    is_on = all(_number(tree, f"{folder}/{name}") == 1 for name in BROADCOM_CONGESTION_CONTROL)
    return {
        "trust": "dscp" if entries else "pcp",  # the driver trusts DSCP once it has an entry
        "pfc": lossless,
        "priorities": {str(dscp): SEVERAL_PRIORITIES if counts[dscp] > 1 else mapped.get(dscp, 0) for dscp in _DSCPS},
        "ecn": list(_PRIORITIES) if is_on else [],
        "cnp_dscp": _number(tree, f"{folder}/cnp_dscp"),
        "can_set_ecn": tree.exists(BROADCOM_CONFIGFS),
    }


def _number(tree: Tree, path: str) -> int | None:
    text = tree.value(path, r"(0x[0-9a-f]+|[0-9]+)")
    return None if text is None else int(text, 16 if text.startswith("0x") else 10)
