"""Addresses that more than one host is given, or has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ....module_utils._gpufabric.common import truncated_list

_MOST_NAMES = 4


def shared_addresses(addresses_by_host: Mapping[str, Iterable[str]]) -> dict[tuple[str, ...], list[str]]:
    """Return the addresses that several hosts have, by those hosts. Prefix lengths play no part."""
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for host, addresses in addresses_by_host.items():
        for address in addresses:
            if address != "dhcp":
                holders[address.partition("/")[0]][host] = None
    shared = defaultdict(list)
    for address, hosts in holders.items():
        if len(hosts) > 1:
            shared[tuple(hosts)].append(address)
    return dict(shared)


def refusals(addresses_by_host: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Return, by host, why it must not get its addresses."""
    found = defaultdict(list)
    for hosts, (first, *others) in shared_addresses(addresses_by_host).items():
        more = f", and so are {len(others)} more" if others else ""
        message = (
            f"{first} is given to {truncated_list(hosts, _MOST_NAMES)}{more}. Give each host its own"
            " fabric_network_rails, or with a scheme its own fabric_network_host_number."
        )
        for host in hosts:
            found[host].append(message)
    return dict(found)
