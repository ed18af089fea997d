"""The output of `nvidia-smi topo -m`."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import Data
from .pasted import Line, Pasted

_LINK = re.compile(r"X|SYS|SOC|NODE|PHB|PXB|PIX|C2C|NV[0-9]+")
_LEGEND = re.compile(r"(NIC )?Legend:|\S+\s+= .+")


def parse(text: object) -> Data:
    pasted = Pasted("nvidia-smi topo -m", text)
    header, *lines = pasted.lines
    columns = header.text.partition("CPU Affinity")[0].split()
    if columns[:1] != ["GPU0"]:
        pasted.foreign(header)
    rows = {name: _row(pasted, line, name, len(columns)) for name, line in zip(columns, lines)}
    if len(rows) < len(columns):
        pasted.refuse(pasted.lines[-1], f"is the last, but the row of {columns[len(rows)]} should follow")

    devices = {}
    for line in lines[len(columns) :]:
        if nic := re.fullmatch(r"(NIC[0-9]+): (\S+)", line.text):
            devices[nic[1]] = nic[2]
        elif not _LEGEND.fullmatch(line.text):
            pasted.foreign(line)
    gpus = [name for name in columns if re.fullmatch(r"GPU[0-9]+", name)]
    nics = [name for name in columns if name not in gpus]
    if devices and set(devices) != set(nics):
        pasted.refuse(pasted.lines[-1], "ends the NIC legend before it names every NIC")
    headings = sum(heading in header.text for heading in ("CPU Affinity", "NUMA Affinity", "GPU NUMA ID"))
    return {
        "gpus": {name: _affinity(rows[name][len(columns) :], headings) for name in gpus},
        # Old drivers put the device's name in the header, and have no legend.
        "nics": {name: devices.get(name, None if name.startswith("NIC") else name) for name in nics},
        "links": {name: dict(zip(columns, row)) for name, row in rows.items()},
    }


def _row(pasted: Pasted, line: Line, name: str, width: int) -> list[str]:
    first, *cells = line.text.split()
    if first != name or len(cells) < width or not all(map(_LINK.fullmatch, cells[:width])):
        pasted.foreign(line)
    return cells


def _affinity(cells: list[str], headings: int) -> Data:
    """Return a GPU's CPUs and NUMA node.

    nvidia-smi leaves the CPUs empty if the caller may use none of them, and can leave the NUMA node empty too.
    """
    if cells and len(cells) < headings:
        has_cpus = re.search(r"[-,]", cells[0])
        cells = [cells[0], "N/A"] if has_cpus else ["N/A", *cells]
    cpus, node, *__ = [*cells, "N/A", "N/A"]
    return {"cpus": None if cpus == "N/A" else cpus, "numa_node": int(node) if node.isdecimal() else None}
