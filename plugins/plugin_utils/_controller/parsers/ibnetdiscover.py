"""`ibnetdiscover`: every node of an InfiniBand fabric, and every link from both of its ends."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import grouped_guid, printable
from .pasted import Line, Pasted

LANE_RATES = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10.3, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
_ID = r'"[SHR]-([0-9a-f]{16})"'
_PORT = r"\[([0-9]{1,3})\](?:\[ext [0-9]+\])?(?:\([0-9a-f]+\))?"
_NODE = re.compile(rf'(Switch|Ca|Rt)\s+[0-9]+\s+{_ID}\s+#\s*"(.*)"[^"]*')
_LINK = re.compile(rf'{_PORT}\s*{_ID}{_PORT}\s*#.*"\s+lid [0-9]+ ([0-9]{{1,2}})x(\w{{3,5}}|\?+)(?:\s[^"]*)?')
_MODEL = re.compile(r"devid=(0x[0-9a-f]+)")
_PASSED_OVER = re.compile(
    r"(vendid|sysimgguid|switchguid|caguid|rtguid)=0x.*|Non-Chassis Nodes|Chassis [0-9]+.*|Hostname: .*"
    r"|ibwarn: .*|\S*/\w+\.c:[0-9]+; .*"
)


class Node(NamedTuple):
    kind: str  # Ca, Rt or Switch
    model: str
    description: str


class Link(NamedTuple):
    node: str
    port: int
    peer: str
    peer_port: int
    width: int
    speed: str


class Fabric(NamedTuple):
    nodes: dict[str, Node]  # by GUID, written as in sysfs
    links: list[Link]


def parse(text: object) -> Fabric:
    pasted = Pasted("ibnetdiscover", text)
    nodes: dict[str, Node] = {}
    lines: dict[Link, Line] = {}
    model, guid = "", None
    for line in pasted.lines:
        if (link := _LINK.fullmatch(line.text)) and guid:
            lines[Link(guid, int(link[1]), grouped_guid(link[2]), int(link[3]), int(link[4]), link[5])] = line
        elif node := _NODE.fullmatch(line.text):
            guid = grouped_guid(node[2])
            if guid in nodes:
                pasted.repeated(line, "a node")
            nodes[guid] = Node(node[1], model, printable(node[3]).strip())
        elif device := _MODEL.fullmatch(line.text):
            model, guid = device[1], None
        elif not _PASSED_OVER.fullmatch(line.text):
            pasted.foreign(line)
    _require_whole(pasted, lines)
    return Fabric(nodes, list(lines))


def _require_whole(pasted: Pasted, lines: dict[Link, Line]) -> None:
    last = pasted.lines[-1]
    if not lines:
        pasted.refuse(last, "ends the text before any link")
    ends = {(link.node, link.port, link.peer, link.peer_port) for link in lines}
    for link, line in lines.items():
        if (link.peer, link.peer_port, link.node, link.port) not in ends:
            pasted.refuse(line, f"has a link whose other end is missing; the text ends at line {last.number}")
