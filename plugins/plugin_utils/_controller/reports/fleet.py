"""Hosts of one shape held against each other, in one pass. Names of devices play no part."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Callable, NamedTuple

from ....module_utils._gpufabric.checks.summary import Summary
from ....module_utils._gpufabric.common import counted, listed, version_of
from ....module_utils._gpufabric.fabric.ports import INFINIBAND
from ....module_utils._gpufabric.findings import Finding, finding
from .peers import group


class Measure(NamedTuple):
    finding: str
    what: str
    read: Callable[[Summary], Any]
    remedy: str
    only_below: bool = False


def _rail_count(summary: Summary) -> int:
    return len(summary["rails"])


def _partitions(summary: Summary) -> str | None:
    if summary["partition_settled"]:
        return None
    return listed(sorted({rail["partition"] for rail in summary["rails"] if rail["partition"]})) or None


def _lowest_rate(summary: Summary) -> float | None:
    return min((rail["rate"] for rail in summary["rails"] if rail["state"] == "ACTIVE" and rail["rate"]), default=None)


def _lowest_mtu(summary: Summary) -> int | None:
    return min((rail["mtu"] for rail in summary["rails"] if rail["state"] == "ACTIVE" and rail["mtu"]), default=None)


def _oldest_firmware(summary: Summary) -> str | None:
    return min((rail["firmware"] for rail in summary["rails"] if rail["firmware"]), key=version_of, default=None)


MEASURES = [
    Measure("rail_missing", "rail count", _rail_count, "Look for the lost NIC with `lspci`.", only_below=True),
    Measure("hca_ambiguous", "rail count", _rail_count, "If one is no rail, name it in rdma_exclude."),
    Measure(
        "rate_low", "lowest rate in Gb/s", _lowest_rate, "Check this host's cables and switch ports.", only_below=True
    ),
    Measure("mtu_mismatch", "RoCE MTU", _lowest_mtu, "Give the rails of every host the same MTU."),
    Measure("firmware_mismatch", "oldest NIC firmware", _oldest_firmware, "Bring the NICs to one firmware."),
    Measure("driver_mismatch", "driver", lambda summary: summary["driver"], "Set nvidia_driver_version, and run site."),
    Measure("ofed_mismatch", "OFED", lambda summary: summary["ofed"], "Set ofed_version, and run site."),
    Measure("subnet_mismatch", "P_Key", _partitions, "Put the hosts in one partition, or set NCCL_IB_PKEY."),
]


def compare(summaries: dict[str, Summary]) -> dict[str, list[Finding]]:
    """The findings of each odd host."""
    odd: dict[str, list[Finding]] = defaultdict(list)
    for peers in group(summaries):
        most = max(len(summary["gpus"]) for summary in peers.values())
        whole = {host: summary for host, summary in peers.items() if len(summary["gpus"]) == most}
        for host, summary in peers.items():
            if host not in whole:
                own = counted(len(summary["gpus"]), "GPU")
                message = f"It has {own}, against {most} on {counted(len(whole), 'like host')}."
                remedy = "Look for the others with `lspci`. If it is meant to have fewer, set rdma_expected_gpus."
                odd[host].append(finding("gpu_missing", host, message, remedy))
        # The choice of rails follows the GPUs, so their number says nothing where a GPU is lacking.
        compared = {**{host: _with_rails_settled(summary) for host, summary in peers.items()}, **whole}
        for host, found in (*_odd_hosts(compared), *_odd_subnets(whole)):
            odd[host].append(found)
    return dict(odd)


def _with_rails_settled(summary: Summary) -> Summary:
    return {**summary, "rails_settled": True}


def _odd_subnets(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    """Rails are matched by their order on the PCI bus. A routed fabric gives each its own subnet, and passes."""
    count, _ = _usual(len(summary["rails"]) for summary in peers.values())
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
                message = f"It is in {subnet}, and the same rail of {counted(agreeing, 'like host')} is in {usual}."
                yield host, finding("subnet_mismatch", rail["name"], message, "Check the rail's cable and address.")


def _odd_hosts(peers: dict[str, Summary]) -> Iterator[tuple[str, Finding]]:
    reported = set()
    for measure in MEASURES:
        values = {host: value for host, summary in peers.items() if (value := measure.read(summary)) is not None}
        if not values:
            continue
        usual, count = _usual(values.values())
        for host, value in values.items():
            is_odd = value < usual if measure.only_below else value != usual
            is_settled = measure.read is _rail_count and peers[host]["rails_settled"]
            if is_odd and not is_settled and (host, measure.what) not in reported:
                reported.add((host, measure.what))
                message = (
                    f"Its {measure.what} is {_shown(value)}, against {_shown(usual)} on {counted(count, 'like host')}."
                )
                yield host, finding(measure.finding, host, message, measure.remedy)


def _usual(values: Iterable[Any]) -> tuple[Any, int]:
    """The commonest value. In a tie, faults are likelier to have lowered one than raised it."""
    return max(Counter(values).items(), key=lambda entry: (entry[1], version_of(str(entry[0]))))


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
