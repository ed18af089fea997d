"""What manifests need to know of a host, and the one shape that a set of hosts must share."""

from __future__ import annotations

import hashlib
import ipaddress
from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict, TypeVar

from ....module_utils._gpufabric.common import InputError, counted, listed, natural_order
from ....module_utils._gpufabric.fabric import bootstrap, nccl_model
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.fabric.ports import Port
from ....module_utils._gpufabric.fabric.qos import physical_interfaces
from ....module_utils._gpufabric.fabric.topology import DISTANCES
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.findings import explain
from ....module_utils._gpufabric.hardware import ETHERNET
from ....module_utils._gpufabric.jobs.files import job_files
from ....module_utils._gpufabric.lookups import is_vrf, public_text
from ....module_utils._gpufabric.settings.nccl_keys import ADDR_FAMILY, FABRIC_KEYS, named_files
from ....module_utils._gpufabric.settings.variables import Settings
from ..benchmark.capacity import ring_limit

Value = TypeVar("Value")


class Rail(TypedDict):
    interface: str
    numa: int
    rate: float
    in_vrf: bool
    members: list[str]  # of a bond
    has_vfs: bool
    # In a shape that hosts share, each of these is None where they differ.
    addressed: str | None  # the interface, or a VLAN on it
    port: str | None
    pci: str | None
    mtu: int | None
    subnet: str | None


class Shape(TypedDict):
    roce: bool
    gpus: list[int]  # the NUMA node of each
    gpu_vendor: str | None
    distance: str | None  # from the farthest GPU to its nearest rail
    gpu_limit: float | None  # as in the benchmark
    has_umad: bool
    exclusive_namespaces: bool
    threads: int  # of a core
    rails: list[Rail]
    nccl: dict[str, str]  # the keys that a pod's nccl.conf takes over
    files: dict[str, str]  # by path, the text of each file that those keys name


def describe(facts: Facts, settings: Settings) -> Shape:
    plan = make_plan(facts, settings)
    if plan.conf is None or not plan.rails:
        raise InputError(explain(plan.blockers) or "The host has no rail.")
    nameless = [port.name for port in plan.rails if not port.netdev] + [rail.name for rail in plan.record.lent]
    if nameless:
        raise InputError(
            f"No interface was found for {listed(nameless)}, and device plugins choose by interface. Leave out a host"
            " whose rails are lent to pods; on InfiniBand, load ib_ipoib."
        )
    rccl = job_files(facts, plan).rccl
    conf = (rccl.conf if rccl else None) or plan.conf
    keys = {
        key: value for key, value in nccl_model.parse_conf(conf).items() if key not in (*FABRIC_KEYS, bootstrap.KEY)
    }
    if any(gid.address.version == 6 for gid in plan.gids.targets.values()):
        keys[ADDR_FAMILY] = "AF_INET6"
    threads = [len(core) for node in facts["numa_nodes"].values() for core in node["cores"]]
    return {
        "roce": plan.rails[0].link_layer == ETHERNET,
        "gpus": [gpu["numa_node"] or 0 for gpu in facts["gpus"]],
        "gpu_vendor": next((gpu["vendor"] for gpu in facts["gpus"]), None),
        "distance": _farthest(plan.topology.nearest(gpu, plan.rail_addresses)[1] for gpu in plan.topology.gpus),
        "gpu_limit": ring_limit(facts),
        "has_umad": "ib_umad" in facts["modules"]["loaded"],
        "exclusive_namespaces": facts["exclusive_namespaces"],
        "threads": max(threads, default=1),
        "rails": sorted(
            (_rail(port, plan, facts, settings) for port in plan.rails),
            key=lambda rail: natural_order(rail["interface"]),
        ),
        "nccl": keys,
        "files": {path: _text_for_pods(path, plan, facts) for path in named_files(keys)},
    }


def _farthest(distances: Iterable[str | None]) -> str | None:
    return max(filter(None, distances), key=DISTANCES.index, default=None)


def _text_for_pods(path: str, plan: FabricPlan, facts: Facts) -> str:
    text = plan.files().get(path) or public_text(facts, path)
    if text is None:
        raise InputError(
            f"nccl.conf names {path}, which is missing or not for all to read, so pods cannot be given it. Correct the"
            " file or the key."
        )
    return text


def common_shape(hosts: dict[str, Shape]) -> Shape:
    """Return the shape that all hosts share. They may differ in device names and subnets, but in nothing else."""
    alike = defaultdict(list)
    for name, host in hosts.items():
        alike[_in_words(host)].append(name)
    if len(alike) > 1:
        lines = ["One set of manifests cannot serve hosts of different shapes:"]
        for words, names in alike.items():
            more = " and more" if len(names) > 5 else ""
            lines.append(f"- {listed(names[:5])}{more}: {words}")
        lines.append(
            "Give the rails the same names with rdma_rail_names=true, or render each shape apart with --limit."
        )
        raise InputError("\n".join(lines))
    by_position = zip(*(host["rails"] for host in hosts.values()))
    return {
        **next(iter(hosts.values())),
        "distance": _farthest(host["distance"] for host in hosts.values()),
        "has_umad": all(host["has_umad"] for host in hosts.values()),
        "exclusive_namespaces": any(host["exclusive_namespaces"] for host in hosts.values()),
        "rails": [_common_rail(rails) for rails in by_position],
    }


def _in_words(host: Shape) -> str:
    rails = listed(map(_rail_in_words, host["rails"]))
    keys = listed(f"{key}={value}" for key, value in sorted(host["nccl"].items())) or "no further NCCL key"
    for path, text in host["files"].items():
        keys += f"; {path} with the SHA-256 {hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return f"{counted(len(host['gpus']), 'GPU')}; {'RoCE' if host['roce'] else 'InfiniBand'} {rails}; {keys}"


def _rail_in_words(rail: Rail) -> str:
    members = f" of {' and '.join(rail['members'])}" if rail["members"] else ""
    return f"{rail['interface']}{members} on NUMA {rail['numa']}"


def _common_rail(rails: tuple[Rail, ...]) -> Rail:
    return {
        "interface": rails[0]["interface"],
        "numa": rails[0]["numa"],
        "rate": max(rail["rate"] for rail in rails),
        "in_vrf": all(rail["in_vrf"] for rail in rails),
        "members": rails[0]["members"],
        "has_vfs": any(rail["has_vfs"] for rail in rails),
        "pci": _agreed({rail["pci"] for rail in rails}),
        "addressed": _agreed({rail["addressed"] for rail in rails}),
        "port": _agreed({rail["port"] for rail in rails}),
        "mtu": _agreed({rail["mtu"] for rail in rails}),
        "subnet": _agreed({rail["subnet"] for rail in rails}),
    }


def _agreed(values: set[Value]) -> Value | None:
    return values.pop() if len(values) == 1 else None


def _rail(port: Port, plan: FabricPlan, facts: Facts, settings: Settings) -> Rail:
    gid = plan.gids.targets.get(port)
    addressed = gid.netdev if gid and gid.netdev else port.netdev
    netdev = facts["netdevs"].get(addressed or "")
    held = [ipaddress.ip_interface(cidr).network for cidr in netdev["addresses"]] if netdev else []
    subnets = [str(subnet) for subnet in (*held, *port.networks) if gid and gid.address in subnet]
    in_vrf = netdev is not None and is_vrf(facts, netdev["master"])
    return {
        "interface": str(port.netdev),
        "numa": plan.topology.numa_node(port.pci) or 0,
        "rate": port.rate or 0,
        "in_vrf": in_vrf or settings.fabric_network_layout == "vrf",
        "members": sorted(physical_interfaces(port, facts), key=natural_order) if port.bonded else [],
        "has_vfs": any(
            port.pci and function.get("physical_function") == port.pci for function in facts["pci"].values()
        ),
        "pci": port.pci,
        "addressed": addressed,
        "port": port.name,
        "mtu": netdev["mtu"] if netdev else None,
        "subnet": subnets[0] if subnets else None,
    }
