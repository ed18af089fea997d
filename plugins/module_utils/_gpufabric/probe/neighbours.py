"""What lies at the far end of each link: the switch, and on InfiniBand the subnet manager."""

from __future__ import annotations

import json
import re
from concurrent.futures import ThreadPoolExecutor

from ..common import Data, grouped_guid, printable
from ..facts import Facts, ManagerAnswer, Neighbour
from . import tools
from .pci import nvswitch_slots, slot_of
from .tools import ToolError
from .tree import Tree

_SECONDS = 10
_TRY_MILLISECONDS = 3000  # sminfo tries three times
_NO_LID = 0xFFFF
_AT_ONCE = 8
_MANAGER = re.compile(r"sm guid 0x([0-9a-f]{1,16}),.* priority ([0-9]+) state")


def read_fabric(tree: Tree, facts: Facts) -> None:
    """Add `neighbours` and `subnet_managers` to the facts. A port that gives no answer is left out."""
    ports = _infiniband_ports(facts)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = list(pool.map(lambda port: _ask_port(tree, *port), ports))
    facts["neighbours"], facts["subnet_managers"] = _lldp_neighbours(tree), {}
    for (device, number), (neighbour, manager) in zip(ports, answers):
        if neighbour:
            facts["neighbours"][f"{device}:{number}"] = neighbour
        if manager:
            facts["subnet_managers"][f"{device}:{number}"] = manager


def parse_lldp(text: str) -> dict[str, Neighbour]:
    """Parse `lldpcli -f json0 show neighbors`, by interface. An interface with several neighbours is left out."""
    heard: dict[str, list[Neighbour]] = {}
    for entry in json.loads(text)["lldp"][0].get("interface", []):
        chassis, port = entry["chassis"][0], entry["port"][0]
        port_id = _value(port, "id")
        is_named = port["id"][0].get("type") != "mac"
        neighbour: Neighbour = {
            "switch": _value(chassis, "id"),
            "name": _value(chassis, "name"),
            "port": port_id if is_named else _value(port, "descr") or port_id,
        }
        heard.setdefault(entry["name"], []).append(neighbour)
    return {name: found[0] for name, found in heard.items() if len({each["switch"] for each in found}) == 1}


def _value(part: Data, key: str) -> str:
    return printable(str(part.get(key, [{}])[0].get("value", "")))


def _lldp_neighbours(tree: Tree) -> dict[str, Neighbour]:
    try:
        return parse_lldp(tools.run(tree, "lldpcli", "-f", "json0", "show", "neighbors", seconds=_SECONDS) or "")
    except (ToolError, ValueError, LookupError):
        return {}


def _infiniband_ports(facts: Facts) -> list[tuple[str, int]]:
    """Return the InfiniBand ports that have a link, without those that nvlsm manages."""
    managing = nvswitch_slots(facts["pci"])
    return [
        (device["name"], port["number"])
        for device in facts["devices"]
        for port in device["ports"]
        if port["link_layer"] == "InfiniBand" and port["physical_state"] == "LinkUp"
        if slot_of(device["pci"] or "") not in managing
    ]


def _ask_port(tree: Tree, device: str, number: int) -> tuple[Neighbour | None, ManagerAnswer | None]:
    """Ask a port for its switch and its subnet manager.

    A directed route needs no manager. Where it fails, as on a virtual function, a silent manager means nothing.
    """
    where = ("-C", device, "-P", str(number))
    try:
        info = tools.run(tree, "smpquery", *where, "-D", "nodeinfo", f"0,{number}", seconds=_SECONDS) or ""
        description = tools.run(tree, "smpquery", *where, "-D", "nodedesc", f"0,{number}", seconds=_SECONDS) or ""
    except ToolError:
        return None, None
    neighbour = parse_node(info, description)
    return neighbour, _ask_manager(tree, where) if neighbour else None


def parse_node(info: str, description: str) -> Neighbour | None:
    guid = re.search(r"^Guid:\.*0x([0-9a-f]{1,16})$", info, re.MULTILINE)
    port = re.search(r"^LocalPort:\.*([0-9]+)$", info, re.MULTILINE)
    if not (guid and port):
        return None
    name = description.partition(":")[2].strip().lstrip(".")
    return {"switch": grouped_guid(guid[1]), "name": printable(name), "port": port[1]}


def _ask_manager(tree: Tree, where: tuple[str, ...]) -> ManagerAnswer | None:
    try:
        answer = tools.run(tree, "sminfo", *where, "-t", str(_TRY_MILLISECONDS), seconds=_SECONDS)
    except ToolError:
        lid = tree.value(f"/sys/class/infiniband/{where[1]}/ports/{where[3]}/sm_lid", r"0x([0-9a-f]+)")
        return {"guid": None, "priority": None, "was_managed": int(lid or "0", 16) not in (0, _NO_LID)}
    master = _MANAGER.search(answer or "")
    return {"guid": grouped_guid(master[1]), "priority": int(master[2])} if master else None
