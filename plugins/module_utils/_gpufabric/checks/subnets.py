"""Whether the rails' addresses and partitions let their traffic through."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..common import Network
from ..fabric import nccl_model
from ..fabric.judge import REWRITE
from ..fabric.partition import FULL_MEMBER, PKEY, PKEY_VALUE, index_on
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port, names
from ..facts import Facts
from ..findings import Finding, finding
from ..hardware import ETHERNET
from ..lookups import is_vrf


def partition(port: Port, environment: nccl_model.Environment) -> str | None:
    """Return the partition that NCCL uses on this port."""
    index = index_on(port, environment)
    return f"0x{port.pkeys[index] | FULL_MEMBER:04x}" if 0 <= index < len(port.pkeys) and port.pkeys[index] else None


def check_partitions(plan: FabricPlan, environment: nccl_model.Environment) -> Iterator[Finding]:
    for port in plan.rails:
        index = index_on(port, environment)
        full = [number for number, pkey in enumerate(port.pkeys) if pkey & FULL_MEMBER]
        if port.is_active and port.pkeys and index not in full:
            used = f"P_Key index {index}" if index >= 0 else f"partition {environment[PKEY_VALUE]}"
            message = f"NCCL uses {used}, where this port is no full member, so it cannot reach the other hosts."
            if full:
                remedy = f"Set NCCL_IB_PKEY={full[0]} in nccl_settings, for partition 0x{port.pkeys[full[0]]:04x}."
            else:
                remedy = "Make the port a full member of a partition, in the subnet manager."
            yield finding("pkey_limited", port.name, message, remedy)


def check_chosen_partition(plan: FabricPlan, environment: nccl_model.Environment) -> Iterator[Finding]:
    planned = nccl_model.parse_conf(plan.conf or "")
    taken = {index_on(port, environment) for port in plan.rails if port.is_active and port.pkeys}
    if (
        plan.settings.nccl_ib_partition
        and PKEY in planned
        and (others := taken - {nccl_model.integer(planned, PKEY, 0)})
    ):
        message = f"NCCL takes P_Key index {min(others)}, and the rails' partition is at {planned[PKEY]}."
        yield finding("nccl_conf_drift", plan.settings.nccl_conf_path, message, REWRITE)


def check_managers(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    answers = facts.get("subnet_managers", {})
    silent = [port for port in plan.rails if port.is_active and port.name in answers and not answers[port.name]["guid"]]
    if silent:
        message = "No subnet manager answers. The ports stay active, but no link that drops will come back."
        remedy = "Start a manager. If a standby has not taken over within two minutes, check it too."
        yield finding("subnet_manager_down", names(silent), message, remedy)


def check_prefixes(plan: FabricPlan, environment: nccl_model.Environment) -> Iterator[Finding]:
    """Report a rail that is in another InfiniBand subnet than the others.

    Planes may each have a prefix, so only a lone rail among several that agree is odd.
    """
    if nccl_model.integer(environment, "NCCL_CROSS_NIC", 2) == 0:
        return  # each rail then talks only to the same rail of the other hosts
    ports = [port for port in plan.rails if port.is_active and port.subnet_prefix]
    counts = Counter(port.subnet_prefix for port in ports)
    for port in ports:
        usual, count = counts.most_common(1)[0]
        if counts[port.subnet_prefix] == 1 and count > len(ports) / 2 and count > 1:
            message = f"Its subnet prefix is {port.subnet_prefix}, and {count} other rails have {usual}."
            yield finding("subnet_mismatch", port.name, message, "Check its cable, and its manager with `sminfo`.")


def check_arp(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    sharing: dict[Network, list[Port]] = defaultdict(list)
    for port in plan.rails:
        if port.link_layer == ETHERNET:
            for network in _networks_with_loose_arp(port, facts):
                sharing[network].append(port)
    for network, ports in sharing.items():
        if len({port.netdevs for port in ports}) > 1:
            message = f"They share {network}, and each answers ARP for the others, so traffic can take the wrong rail."
            remedy = "Use fabric_network_layout=policy, or give each rail a subnet of its own."
            yield finding("arp_flux", names(ports), message, remedy)


def _networks_with_loose_arp(port: Port, facts: Facts) -> set[Network]:
    netdevs = [facts["netdevs"][name] for name in port.netdevs if name in facts["netdevs"]]
    loose = [netdev for netdev in netdevs if netdev.get("strict_arp") is False and not is_vrf(facts, netdev["master"])]
    named = {network for netdev in loose for network in netdev["networks"]}
    return {network for network in port.networks if network.version == 4 and str(network) in named}
