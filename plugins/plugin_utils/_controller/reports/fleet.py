"""Compares hosts that have the same hardware."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Callable, NamedTuple

from ....module_utils._gpufabric.checks.summary import RailSummary, Summary
from ....module_utils._gpufabric.common import counted, listed, natural_order, truncated_list, version_of
from ....module_utils._gpufabric.findings import SITE, Finding, error_if, finding
from ....module_utils._gpufabric.hardware import INFINIBAND
from ..network.clashes import shared_addresses
from .peers import group

_MOST_NAMES = 3


class Measure(NamedTuple):
    finding: str
    what: str
    read: Callable[[Summary], Any]
    remedy: str


class RailMeasure(NamedTuple):
    """Something of which more is better, so that the best host is right, however few have its value."""

    finding: str
    what: str
    read: Callable[[RailSummary], float | None]
    remedy: str


def _partitions(summary: Summary) -> str | None:
    if summary["partition_settled"]:
        return None
    return listed(sorted({rail["partition"] for rail in summary["rails"] if rail["partition"]})) or None


def _oldest_firmware(summary: Summary) -> str | None:
    return min((rail["firmware"] for rail in summary["rails"] if rail["firmware"]), key=version_of, default=None)


MEASURES = [
    Measure(
        "firmware_mismatch",
        "oldest NIC firmware",
        _oldest_firmware,
        f"Put one firmware image in nic_firmware_images, and run {SITE}.",
    ),
    Measure(
        "driver_mismatch",
        "driver",
        lambda summary: summary["driver"],
        f"Set nvidia_driver_version or amd_driver_version, and run {SITE}.",
    ),
    Measure("ofed_mismatch", "OFED", lambda summary: summary["ofed"], f"Set ofed_version, and run {SITE}."),
    Measure("subnet_mismatch", "P_Key", _partitions, "Put the hosts in one partition, or set NCCL_IB_PKEY."),
]


RAIL_MEASURES = [
    RailMeasure(
        "rate_low",
        "rate in Gb/s",
        lambda rail: rail["rate"],
        "Check this host's cables and switch ports. If that rate is meant, set rdma_expected_rate.",
    ),
    RailMeasure("mtu_mismatch", "RoCE MTU", lambda rail: rail["mtu"], "Give the rails of every host the larger MTU."),
]


def compare(
    summaries: dict[str, Summary], waived: Mapping[str, Counter[str]] | None = None
) -> dict[str, list[Finding]]:
    """Return the findings of each odd host. `waived` counts each host's waived losses, by finding id."""
    excused = defaultdict(Counter, waived or {})
    odd: dict[str, list[Finding]] = defaultdict(list)
    for peers in group(summaries):
        most = max(len(summary["gpus"]) for summary in peers.values())
        whole = {host: summary for host, summary in peers.items() if len(summary["gpus"]) == most}
        for host, summary in peers.items():
            if len(summary["gpus"]) + excused[host]["gpu_missing"] < most:
                message = f"It has {counted(len(summary['gpus']), 'GPU')}, against {most} on {_hosts(len(whole))}."
                remedy = "Look for the others with `lspci`. If it is meant to have fewer, set rdma_expected_gpus."
                odd[host].append(finding("gpu_missing", host, message, remedy))
        # The choice of rails follows the GPUs, so their number says nothing where a GPU is lacking.
        differences = (
            _odd_counts(whole, most, excused),
            _slow_rails(peers),
            _odd_hosts(peers),
            _odd_subnets(whole),
            _odd_names(whole),
        )
        for host, found in chain(*differences):
            odd[host].append(found)
    for host, found in _odd_cliques(summaries):
        odd[host].append(found)
    return dict(odd)


def _odd_cliques(summaries: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    """Report hosts that are not in their domain's NVLink clique.

    In a tie no clique is the domain's, so all its hosts are named.
    """
    domains: dict[str, dict[str, str]] = defaultdict(dict)
    for host, summary in summaries.items():
        if summary["nvlink_domain"] and summary["clique"]:
            domains[summary["nvlink_domain"]][host] = summary["clique"]
    for domain, cliques in domains.items():
        counts = Counter(cliques.values())
        for host, clique in cliques.items():
            rival, count = max(
                ((each, n) for each, n in counts.items() if each != clique), key=lambda pair: pair[1], default=("", 0)
            )
            if count >= counts[clique]:
                message = f"Its NVLink clique is {clique}, against {rival} on {counted(count, 'host')} of {domain}."
                remedy = f"Check that the host belongs in {domain}, and the rack's NVLink partitions."
                yield host, finding("nvlink_clique_mismatch", host, message, remedy)


def _odd_counts(
    peers: dict[str, Summary], gpus: int, excused: Mapping[str, Counter[str]]
) -> Iterator[tuple[str, Finding]]:
    counts = {host: len(summary["rails"]) for host, summary in peers.items()}
    usual, __ = _usual(counts.values())
    # More is better up to a rail for each GPU. Beyond that, a lone host's further port is likelier storage.
    best = max(count for count in counts.values() if count <= max(usual, gpus))
    against = f"against {best} on {_hosts(list(counts.values()).count(best))}"
    for host, count in counts.items():
        message = f"Its rail count is {count}, {against}."
        if peers[host]["rails_settled"]:
            continue
        if count + excused[host]["rail_missing"] < best:
            yield host, finding("rail_missing", host, message, "Look for the lost NIC with `lspci`.")
        elif count > best:
            yield host, finding("hca_ambiguous", host, message, "If one is no rail, name it in rdma_exclude.")


def _slow_rails(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    for measure in RAIL_MEASURES:
        values = {
            host: {
                rail["name"]: value
                for rail in summary["rails"]
                if rail["state"] == "ACTIVE" and (value := measure.read(rail))
            }
            for host, summary in peers.items()
        }
        # A host counts by its commonest value, so that one fast port does not fail every other host.
        typical = Counter(_usual(own.values())[0] for own in values.values() if own)
        best = max(typical, default=0)
        for host, own in values.items():
            low = {name: value for name, value in own.items() if value < best}
            if low and not (measure.finding == "rate_low" and peers[host]["rate_settled"]):
                message = f"Its {measure.what} is {min(low.values()):g}, against {best:g} on {_hosts(typical[best])}."
                yield host, finding(measure.finding, listed(low), message, measure.remedy)


def _odd_subnets(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    """Report rails that are in another subnet than the same rail of other hosts.

    Rails are matched by their order on the PCI bus. A routed fabric gives each its own subnet, and passes.
    """
    count, __ = _usual(len(summary["rails"]) for summary in peers.values())
    in_order = {
        host: sorted(summary["rails"], key=lambda rail: rail["pci"] or "")
        for host, summary in peers.items()
        if len(summary["rails"]) == count
    }
    users = [Counter(rails[place]["subnet"] for rails in in_order.values()) for place in range(count)]
    for host, rails in in_order.items():
        for place, rail in enumerate(rails):
            subnet = rail["subnet"]
            usual, agreeing = users[place].most_common(1)[0]
            if not (subnet and usual) or agreeing <= users[place][subnet] or agreeing <= len(in_order) / 2:
                continue
            is_another_rails = any(others[subnet] > len(in_order) / 2 for others in users)
            if is_another_rails or rail["link_layer"] == INFINIBAND:
                message = f"It is in {subnet}, and the same rail of {_hosts(agreeing)} is in {usual}."
                yield host, finding("subnet_mismatch", rail["name"], message, "Check the rail's cable and address.")


def _odd_names(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    """Report hosts that name their rails differently from their peers.

    A host that merely lacks a rail has a finding for that.
    """
    count, __ = _usual(len(summary["rails"]) for summary in peers.values())
    named = {
        host: listed(sorted((rail["name"] for rail in summary["rails"]), key=natural_order))
        for host, summary in peers.items()
        if len(summary["rails"]) == count
    }
    usual, agreeing = Counter(named.values()).most_common(1)[0]
    for host, names in named.items():
        if names != usual:
            message = f"Its rails are {names}, and those of {_hosts(agreeing)} are {usual}."
            remedy = (
                "Each host's nccl.conf is right, but no job may set one NCCL_IB_HCA for all. Set rdma_rail_names=true."
            )
            yield host, finding("rail_names_differ", host, message, remedy)


def duplicate_addresses(summaries: dict[str, Summary], fresh: Collection[str]) -> dict[str, list[Finding]]:
    """Return the findings of each host that shares an address. Only the `fresh` hosts were read in this run."""
    rails = {
        host: {address: rail for rail in summary["rails"] for address in rail["addresses"] or ()}
        for host, summary in summaries.items()
    }
    found = defaultdict(list)
    for hosts, addresses in shared_addresses(rails).items():
        # One machine can stand in an inventory under two names.
        machines = {host: (summaries[host]["node"], rails[host][addresses[0]]["hardware_address"]) for host in hosts}
        for host in hosts if len(set(machines.values())) > 1 else ():
            others = [other for other in hosts if machines[other] != machines[host]]
            is_certain = any(other in fresh for other in others)
            when = "" if is_certain else ", as last reported"
            message = f"It shares {listed(addresses)} with {truncated_list(others, _MOST_NAMES)}{when}."
            remedy = "Give each host its own addresses. Hosts on separate fabrics can add this to verify_ignore."
            subject = listed(dict.fromkeys(rails[host][address]["name"] for address in addresses))
            found[host].append(finding("address_duplicate", subject, message, remedy, error_if(is_certain)))
    return dict(found)


def _odd_hosts(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    for measure in MEASURES:
        values = {host: value for host, summary in peers.items() if (value := measure.read(summary)) is not None}
        if not values:
            continue
        usual, count = _usual(values.values())
        for host, value in values.items():
            if value != usual:
                message = f"Its {measure.what} is {value}, against {usual} on {_hosts(count)}."
                yield host, finding(measure.finding, host, message, measure.remedy)


def _usual(values: Iterable[Any]) -> tuple[Any, int]:
    """Return the commonest value. In a tie, faults are likelier to have lowered one than raised it."""
    return max(Counter(values).items(), key=lambda entry: (entry[1], version_of(str(entry[0]))))


def _hosts(count: int) -> str:
    return f"{counted(count, 'host')} with the same hardware"
