"""Slurm's view of the nodes: their lines for slurm.conf, gres.conf, and a block for each NVLink domain."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from ....module_utils._gpufabric.checks.slurm_node import SlurmNode
from ....module_utils._gpufabric.checks.summary import Summary
from ....module_utils._gpufabric.common import printable
from ....module_utils._gpufabric.paths import MARKER
from ....module_utils._gpufabric.settings.values import is_plain_name
from ..ranges import host_list

DOCUMENTS = ("nodes.conf", "gres.conf", "topology-block.conf")


def node_names(summaries: dict[str, Summary]) -> dict[str, str]:
    """Return each host's name in Slurm.

    Slurm's names are unique, so hosts such as gpu1.rack1 and gpu1.rack2 cannot go by their short names there.
    """
    users = Counter(summary["node"] for summary in summaries.values())
    return {host: summary["node"] if users[summary["node"]] == 1 else host for host, summary in summaries.items()}


def documents(summaries: dict[str, Summary]) -> dict[str, str]:
    """Return the files by name. There are none while no host's GPUs are known."""
    names = {host: name for host, name in node_names(summaries).items() if is_plain_name(name)}
    nodes = {name: node for host, name in names.items() if (node := summaries[host]["slurm"])}
    left_out = [host for host, summary in summaries.items() if summary["gpus"] and names.get(host) not in nodes]
    head = [f"# {MARKER}."]
    if left_out:
        head.append(
            printable(f"# Add {host_list(left_out)} yourself: MIG is on, or the name, cores or GPUs could not be read.")
        )
    files = {}
    if nodes:
        files["nodes.conf"] = [
            *head,
            "GresTypes=gpu",
            *_grouped({name: [_node_line(node)] for name, node in nodes.items()}),
        ]
        files["gres.conf"] = [*head, *_grouped({name: _gres_lines(node) for name, node in nodes.items()})]
    if blocks := _blocks({name: summaries[host] for host, name in names.items()}):
        files["topology-block.conf"] = [head[0], *blocks]
    return {name: "".join(f"{line}\n" for line in lines) for name, lines in files.items()}


def _node_line(node: SlurmNode) -> str:
    gres = ",".join(f"gpu:{kind}:{count}" for kind, count in Counter(gpu["type"] for gpu in node["gpus"]).items())
    return (
        f"Sockets={node['sockets']} CoresPerSocket={node['cores_per_socket']} ThreadsPerCore={node['threads_per_core']}"
        f" RealMemory={node['memory_mib']} Gres={gres}"
    )


def _gres_lines(node: SlurmNode) -> list[str]:
    return [
        f"Name=gpu Type={gpu['type']} File={gpu['file']}" + (f" Cores={gpu['cores']}" if gpu["cores"] else "")
        for gpu in node["gpus"]
    ]


def _grouped(lines_by_node: dict[str, list[str]]) -> Iterable[str]:
    """Return the lines of the nodes, with one set of lines for nodes that agree."""
    alike = defaultdict(list)
    for name, lines in lines_by_node.items():
        alike[tuple(lines)].append(name)
    return (f"NodeName={host_list(names)} {line}" for lines, names in alike.items() for line in lines)


def _blocks(summaries: dict[str, Summary]) -> list[str]:
    domains = defaultdict(list)
    for name, summary in summaries.items():
        if domain := summary["nvlink_domain"] or (summary["clique"] and f"clique_{summary['clique']}"):
            domains[re.sub(r"[^A-Za-z0-9]+", "_", domain)].append(name)
    lines = [f"BlockName={domain} Nodes={host_list(names)}" for domain, names in sorted(domains.items())]
    # No block may be smaller than the base size.
    return [*lines, f"BlockSizes={min(map(len, domains.values()))}"] if domains else []
