"""From the map of the cables: a list for the person at the rack, and Slurm's topology.conf."""

from __future__ import annotations

import re
from collections import defaultdict

from ....module_utils._gpufabric.common import counted, natural_order, printable
from ....module_utils._gpufabric.paths import MARKER
from ....module_utils._gpufabric.settings.values import is_plain_name
from ..spreadsheet import csv_text
from .model import Cable, Move, labels_of

_LONGEST_NAME = 50  # Slurm takes 64


def moves_csv(cables: list[Cable], moves: list[Move]) -> str:
    labels, rows = labels_of(cables), []
    for cable, to, swap in moves:
        now = [cable.host, cable.device, labels[cable.switch], f"port {cable.port}", labels.get(to, to)]
        target = [f"port {swap.port}", f"{swap.host} {swap.device}"] if swap else ["a free port", ""]
        rows.append(now + target)
    return csv_text(["Host", "Device", "From switch", "From port", "To switch", "To port", "Swap with"], rows)


def topology_conf(cables: list[Cable], moves: list[Move], nodes: dict[str, str]) -> str:
    """Return the text of Slurm's topology.conf.

    `nodes` has each host's name in Slurm. Hosts that share their leaves, once recabled, stand on one switch.
    """
    labels, rightful = labels_of(cables), {move.cable: move.to for move in moves}
    leaves = defaultdict(set)
    for cable in cables:
        leaves[cable.host].add(rightful.get(cable, cable.switch))
    group_of = _groups(list(leaves.values()))
    lines = [f"# {MARKER}. From the cables of {counted(len(leaves), 'host')}; add any other node yourself."]
    members = defaultdict(list)
    for host, node in nodes.items():
        if not is_plain_name(node):
            lines.append(f"# Slurm could not read the name of {printable(host)}.")
        elif leaves.get(host):
            members[group_of[min(leaves[host])]].append(node)
        else:
            members[frozenset()].append(node)
    switches = []
    for number, (group, names) in enumerate(members.items(), 1):
        first = min((labels.get(leaf, leaf) for leaf in group), key=natural_order, default="unknown")
        switches.append(f"group{number}_{re.sub(r'[^A-Za-z0-9]+', '_', first)[:_LONGEST_NAME]}")
        lines.append(f"SwitchName={switches[-1]} Nodes={','.join(sorted(set(names), key=natural_order))}")
    if len(switches) > 1:
        lines.append(f"SwitchName=spines Switches={','.join(switches)}")
    return "\n".join(lines) + "\n"


def _groups(sets: list[set[str]]) -> dict[str, frozenset[str]]:
    """Return, by leaf, all the leaves that hosts join it to."""
    group_of: dict[str, frozenset[str]] = {}
    for leaves in sets:
        joined = frozenset(leaves.union(*{group_of[leaf] for leaf in leaves if leaf in group_of}))
        group_of.update(dict.fromkeys(joined, joined))
    return group_of
