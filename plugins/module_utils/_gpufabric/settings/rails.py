"""`fabric_network_rails`: read as typed or from a foreign document, and checked as a whole."""

from __future__ import annotations

import ipaddress
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypedDict, cast

from ..common import InputError, listed
from . import values

MAX_NAME = 15


class _OptionalRail(TypedDict, total=False):
    gateway: str
    plane: int
    mac: str
    pci: str
    vlan: int
    mtu: int


class Rail(_OptionalRail):
    interface: str
    address: str  # with its prefix length, or dhcp


@values.reader("dhcp, or an address with its prefix length")
def _address(value: object) -> str:
    if values.keyword(value) == "dhcp":
        return "dhcp"
    try:
        address = ipaddress.ip_interface(values.text(value))
    except ValueError:
        address = None
    if address is None or "/" not in str(value) or address.is_link_local or address.is_multicast or "%" in str(value):
        raise InputError("must be dhcp, or a routable address with its prefix length, such as 192.0.2.10/24")
    return str(address)


_mac = values.matching(r"([0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}", 'a MAC address in quotes, such as "02:00:00:00:00:01"')
mtu = values.integer(1280, 9978)
READERS: dict[str, values.Reader[object]] = {
    "interface": values.interface,
    "address": _address,
    "gateway": values.ip_address,
    "plane": values.integer(0),
    "mac": values.Reader(_mac.takes, lambda value: _mac(value).lower().replace("-", ":")),
    "pci": values.pci_address,
    "vlan": values.integer(1, 4094),
    "mtu": mtu,
    "dhcp": values.boolean,
}


@values.reader("a list of mappings")
def read_rails(value: object) -> tuple[Rail, ...]:
    rails = values.records(value, READERS, "interface")
    for rail in rails:
        if rail.pop("dhcp", False):
            if rail.get("address", "dhcp") != "dhcp":
                raise InputError(f"gives {rail['interface']} both an address and dhcp; keep one")
            rail["address"] = "dhcp"
        if "address" not in rail:
            raise InputError(f"gives {rail['interface']} no address; give one, or dhcp")
    return cast("tuple[Rail, ...]", rails)


@values.reader("a mapping")
def read_fields(value: object) -> dict[str, str]:
    fields = {key: values.text(path) for key, path in values.mapping(value).items()}
    allowed = ["rails", "prefix_length", *READERS]
    if fields.keys() - allowed:
        raise InputError(f"has {listed(sorted(fields.keys() - allowed))}, but its keys are {listed(allowed)}")
    return fields


def from_document(document: object, fields: Mapping[str, str], source: str) -> tuple[Rail, ...]:
    """Return the rails that a JSON document lists.

    `fields` gives the dotted path at which the document keeps the list, and each of a rail's values.
    """
    entries = _follow(document, fields.get("rails", ""))
    # An empty answer is likelier a fault than a wish to remove every rail.
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{source} holds no list of rails. Give its path as `rails` in fabric_network_fields.")
    rails = [{key: _follow(entry, fields.get(key, key)) for key in (*READERS, "prefix_length")} for entry in entries]
    for number, rail in enumerate(rails):
        length = rail.pop("prefix_length")
        if length is not None and "/" not in str(rail["address"]):
            rail["address"] = f"{rail['address']}/{length}"
        if rail["interface"] is None and (rail["mac"] or rail["pci"]):
            rail["interface"] = f"fabric{number}"
    try:
        return read_rails(rails)
    except InputError as error:
        raise InputError(f"{source} {error}. Check fabric_network_fields.") from error


def unmatched_fields(document: object, fields: Mapping[str, str]) -> list[str]:
    """Return the paths that lead to nothing in any rail."""
    entries = _follow(document, fields.get("rails", ""))
    return [
        f"{key}: {path}"
        for key, path in fields.items()
        if key != "rails" and isinstance(entries, list) and all(_follow(entry, path) is None for entry in entries)
    ]


def _follow(value: object, path: str) -> object:
    for key in filter(None, path.split(".")):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def addressed_name(rail: Rail) -> str:
    return f"{rail['interface']}.{rail['vlan']}" if "vlan" in rail else rail["interface"]


def vrf_name(rail: Rail) -> str:
    return f"vrf-{rail['interface']}"


def static_address(rail: Rail) -> str | None:
    return None if rail["address"] == "dhcp" else rail["address"].partition("/")[0]


def why_unusable(cidr: str) -> str | None:
    """Return why no host can have this address, as words that follow "is"."""
    address = ipaddress.ip_interface(cidr)
    subnet = address.network
    if address.is_multicast or address.is_loopback or address.is_link_local:
        return "not routable"
    if subnet.num_addresses > 2 and address.ip == subnet[0]:
        return "the address of the subnet itself"
    if subnet.num_addresses > 2 and subnet.version == 4 and address.ip == subnet[-1]:
        return "the subnet's broadcast address"
    return None


def problems(rails: tuple[Rail, ...], layout: str, routes: tuple[str, ...]) -> Iterator[str]:
    for what in ("interface", "mac", "pci", "address"):
        given = Counter(static_address(rail) if what == "address" else rail.get(what) for rail in rails)
        for value, count in given.items():
            if value and count > 1:
                yield f"More than one rail has the {what} {value}. Give each its own."
    for rail in rails:
        if static_address(rail) and (fault := why_unusable(rail["address"])):
            yield f"{rail['interface']} is given {rail['address']}, which is {fault}. Give it a host's address."
        for name in (addressed_name(rail), vrf_name(rail) if layout == "vrf" else ""):
            if len(name) > MAX_NAME:
                yield (
                    f"{name} is over Linux's {MAX_NAME} characters. Give the rail a shorter name and a mac or pci, or"
                    " set rdma_rail_names=true."
                )
        yield from _routing_problems(rail, layout, routes)
    subnets = Counter(ipaddress.ip_interface(rail["address"]).network for rail in rails if static_address(rail))
    shared = [subnet for subnet, count in subnets.items() if count > 1 and subnet.version == 4]
    if shared and layout == "plain":
        yield f"Rails share {listed(shared)}, so one would answer for all. Set fabric_network_layout to policy or vrf."


def _routing_problems(rail: Rail, layout: str, routes: tuple[str, ...]) -> Iterator[str]:
    name, address = rail["interface"], static_address(rail)
    if address is None and layout == "policy":
        yield f"{name} uses DHCP, and the policy layout needs its address beforehand. Use the vrf layout."
    is_ipv6 = ":" in rail["address"]
    if "gateway" in rail and (rail["gateway"] == address or (":" in rail["gateway"]) != is_ipv6):
        yield f"The gateway of {name} must be another address of the same family as {rail['address']}."
    if "gateway" not in rail and any((":" in route) == is_ipv6 for route in routes):
        yield f"{name} needs a gateway for fabric_network_routes."
