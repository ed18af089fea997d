"""Addresses as the kernel has them now, and the interfaces that carry the SSH session of this probe."""

from __future__ import annotations

import json
import os
import re

from ..common import Data
from ..facts import Netdev
from . import tools
from .tools import ToolError
from .tree import Tree


def read_addresses(tree: Tree) -> dict[str, list[str]]:
    return {
        link["ifname"]: [f"{entry['local']}/{entry['prefixlen']}" for entry in link.get("addr_info", []) if entry]
        for link in ask_ip(tree, "address", "show", "scope", "global")
        if "ifname" in link
    }


def read_connection(tree: Tree, netdevs: dict[str, Netdev]) -> list[str]:
    ends = _ssh_ends(tree) if tree.is_live else None
    if not ends:
        return []
    client, server = ends
    holders = {
        name
        for name, netdev in netdevs.items()
        if any(address.startswith(f"{server}/") for address in netdev["addresses"])
    }
    return sorted(holders | {route["dev"] for route in ask_ip(tree, "route", "get", client, "from", server)})


def _ssh_ends(tree: Tree) -> tuple[str, str] | None:
    """sudo drops SSH_CONNECTION, but an ancestor still has it."""
    pid = os.getpid()
    while pid > 1:
        found = re.search(r"SSH_CONNECTION=([0-9a-f.:]+)\S* \d+ ([0-9a-f.:]+)", tree.text(f"/proc/{pid}/environ") or "")
        if found:
            return found[1], found[2]
        parent = re.search(r"^PPid:\s+(\d+)", tree.text(f"/proc/{pid}/status") or "", re.MULTILINE)
        pid = int(parent[1]) if parent else 0
    return None


def ask_ip(tree: Tree, *arguments: str) -> list[Data]:
    try:
        return list(json.loads(tools.run(tree, "ip", "-json", *arguments) or "[]"))
    except (ToolError, ValueError) as error:
        tree.failures["addresses"] = str(error)
        return []
