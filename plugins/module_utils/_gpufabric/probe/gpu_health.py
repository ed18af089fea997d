"""What NVIDIA's driver says of the GPUs, through nvidia-smi and the kernel's log."""

from __future__ import annotations

import re

from ..facts import GpuQuery, Xid
from ..nvidia_smi import parse_query
from . import tools
from .tools import ToolError
from .tree import Tree

_SECONDS = 30
_SLOT = r"([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})"
_XID = re.compile(rf"NVRM: Xid \((?:PCI:)?{_SLOT}[^)]*\): ([0-9]+)(.*)")
_SXID = re.compile(rf"SXid \((?:PCI:)?{_SLOT}[^)]*\): ([0-9]+), Fatal")
_FALLEN = re.compile(
    rf"NVRM: (?:The NVIDIA )?GPU (?:at )?{_SLOT}\S*(?: (?:GPU )?has|(?:.*\n){{1,3}}.*NVRM:) fallen off the bus"
)
_FALLEN_XID = 79


def query_gpus(tree: Tree) -> GpuQuery:
    """Ask nvidia-smi for the GPUs' health. Call this only where the driver is loaded, as nvidia-smi would load it."""
    try:
        xml = tools.run(tree, "nvidia-smi", "-q", "-x", seconds=_SECONDS)
        if xml is None:
            return {"is_installed": False, "failure": None, "gpus": {}}
        # Its status is not 0 on some GPUs that have no link in use.
        nvlinks = tools.run(tree, "nvidia-smi", "nvlink", "-s", check=False, seconds=_SECONDS)
        return {"is_installed": True, "failure": None, "gpus": parse_query(xml, nvlinks or "")}
    except ToolError as error:
        return {"is_installed": True, "failure": str(error), "gpus": {}}
    except ValueError as error:
        return {"is_installed": True, "failure": f"`nvidia-smi -q -x` printed no XML ({error})", "gpus": {}}


def read_xids(tree: Tree) -> list[Xid]:
    try:
        log = tools.run(tree, "dmesg")
    except ToolError as error:
        tree.failures["xids"] = str(error)
        return []
    if log is None:
        tree.failures["xids"] = "`dmesg` is not installed"
        return []
    events = [(slot, int(number), " Fatal " in rest) for slot, number, rest in _XID.findall(log)]
    events += [(slot, _FALLEN_XID, False) for slot in _FALLEN.findall(log)]
    xids: list[Xid] = [
        {"slot": slot, "number": number, "fatal": fatal} for slot, number, fatal in dict.fromkeys(events)
    ]
    for slot, number in dict.fromkeys(_SXID.findall(log)):
        xids.append({"slot": slot, "number": int(number), "fatal": True, "of_switch": True})
    return xids
