"""What manifests need to know of a host, and the one shape that a set of hosts must share."""

from __future__ import annotations

import ipaddress
from collections import defaultdict

from ..common import Data, InputError, counted, listed
from ..fabric import nccl_model
from ..fabric.nccl_variables import ADDR_FAMILY, FABRIC_KEYS
from ..fabric.plan import Plan, make_plan
from ..fabric.ports import ETHERNET, Port
from ..findings import explain
from ..probe.tree import natural
from ..settings import Settings


def describe(facts: Data, settings: Settings) -> Data:
    plan = make_plan(facts, settings)
    if plan.conf is None or not plan.rails:
        raise InputError(explain(plan.blockers) or "The host has no rail.")
    nameless = [port.name for port in plan.rails if not port.netdev] + [rail.name for rail in plan.record.lent]
    if nameless:
        raise InputError(
            f"No interface is in sight for {listed(nameless)}, and device plugins choose by interface. Leave out a host"
            " whose rails are lent to pods; on InfiniBand, load ib_ipoib."
        )
    keys = {key: value for key, value in nccl_model.parse_conf(plan.conf).items() if key not in FABRIC_KEYS}
    if any(gid.address.version == 6 for gid in plan.gids.targets.values()):
        keys[ADDR_FAMILY] = "AF_INET6"
    threads = [len(core) for node in facts["numa_nodes"].values() for core in node.get("cores", [])]
    return {
        "roce": plan.rails[0].link_layer == ETHERNET,
        "gpus": [gpu["numa_node"] or 0 for gpu in facts["gpus"]],
        "gpu_vendor": next((gpu["vendor"] for gpu in facts["gpus"]), None),
        "threads": max(threads, default=1),
        "rails": sorted(
            (_rail(port, plan, facts, settings) for port in plan.rails), key=lambda rail: natural(rail["interface"])
        ),
        "nccl": keys,
    }


def common_shape(hosts: dict[str, Data]) -> Data:
    """What the hosts may differ in, device names and subnets, is None where they do."""
    shapes = defaultdict(list)
    for name, host in hosts.items():
        rails = listed(f"{rail['interface']} on NUMA {rail['numa']}" for rail in host["rails"])
        keys = listed(f"{key}={value}" for key, value in sorted(host["nccl"].items())) or "no further NCCL key"
        shapes[
            f"{counted(len(host['gpus']), 'GPU')}; {'RoCE' if host['roce'] else 'InfiniBand'} {rails}; {keys}"
        ].append(name)
    if len(shapes) > 1:
        raise InputError(
            "One set of manifests cannot serve hosts of different shapes:\n"
            + "".join(
                f"- {listed(names[:5])}{' and more' * (len(names) > 5)}: {shape}\n" for shape, names in shapes.items()
            )
            + "Give like rails like names with fabric_network, or render each shape apart with --limit."
        )
    first, *rest = hosts.values()
    rails_alike = [
        {key: value if all(host["rails"][n][key] == value for host in rest) else None for key, value in rail.items()}
        for n, rail in enumerate(first["rails"])
    ]
    for n, rail in enumerate(rails_alike):
        rail["rate"] = max(host["rails"][n]["rate"] or 0 for host in hosts.values())
    return {**first, "rails": rails_alike}


def _rail(port: Port, plan: Plan, facts: Data, settings: Settings) -> Data:
    gid = plan.gids.targets.get(port)
    interface = (gid and gid.netdev) or port.netdev
    netdev = facts["netdevs"].get(interface, {})
    held = (ipaddress.ip_interface(cidr).network for cidr in netdev.get("addresses", []))
    in_vrf = facts["netdevs"].get(netdev.get("master"), {}).get("kind") == "vrf"
    return {
        "interface": port.netdev,
        "addressed": interface,  # the same, or a VLAN on it
        "port": port.name,
        "numa": plan.topology.numa_node(port.pci) or 0,
        "rate": port.rate,
        "mtu": netdev.get("mtu"),
        "in_vrf": in_vrf or settings.fabric_network_layout == "vrf",
        "subnet": next((str(subnet) for subnet in (*held, *port.networks) if gid and gid.address in subnet), None),
    }
