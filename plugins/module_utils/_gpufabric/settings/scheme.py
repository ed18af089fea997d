"""`fabric_network_scheme`: the arithmetic that gives each rail of each host its address."""

from __future__ import annotations

import ipaddress
import re
from typing import TypedDict, cast

from ..common import Address, InputError, Network, short_name
from . import rails, values


class _OptionalScheme(TypedDict, total=False):
    gateway: str  # first, last or peer
    planes: int
    plane_step: str
    vlan: int


class Scheme(_OptionalScheme):
    first: str  # with its prefix length
    rail_step: str  # each step is written as an address, or is a decimal number
    host_step: str


@values.reader("an address with its prefix length")
def _first(value: object) -> str:
    address = rails.READERS["address"](value) if values.keyword(value) != "dhcp" else None
    if not address or str(address).endswith("/0"):
        raise InputError("must be an address with its prefix length, such as 10.100.0.0/24")
    return str(address)


@values.reader("a step")
def _step(value: object) -> str:
    try:
        return str(values.integer(0)(value)) if str(value).strip().isdecimal() else values.ip_address(value)
    except InputError as error:
        raise InputError('must be written as an address, such as 0.1.0.0 or "0:0:1::", or be a whole number') from error


_READERS: dict[str, values.Reader[object]] = {
    "first": _first,
    "rail_step": _step,
    "host_step": _step,
    "gateway": values.choice("first", "last", "peer"),
    "planes": values.integer(1, 8),
    "plane_step": _step,
    "vlan": rails.READERS["vlan"],
}


@values.reader("a mapping")
def read_scheme(value: object) -> Scheme:
    given = values.record(value, _READERS, "first", "rail_step", "host_step")
    subnet = ipaddress.ip_interface(given["first"]).network
    steps = {key: step for key, step in given.items() if key.endswith("_step")}
    for key, step in steps.items():
        if not step.isdecimal() and ipaddress.ip_address(step).version != subnet.version:
            raise InputError(f"has a {key} of another address family than its first address")
        if not _amount(step):
            raise InputError(f"has a {key} of zero, which would give the same address twice")
    if "plane_step" in given and "planes" not in given:
        raise InputError("has a plane_step, and so needs planes, their number")
    if given.get("gateway") == "peer" and subnet.num_addresses != 2:
        raise InputError("has the gateway peer, which needs a /31 or a /127; take first or last")
    if given.get("gateway") == "peer" and any(_amount(step) % 2 for step in steps.values()):
        raise InputError("has the gateway peer, so each step must be even, or one rail would get another's gateway")
    return cast(Scheme, given)


def number_in(hostname: str) -> int | None:
    """Return the number that ends a host's short name: 7 for gpu07.example.org, and none for an IP address."""
    digits = None if re.fullmatch(r"[0-9.]+|.*:.*", hostname) else re.search(r"[0-9]+$", short_name(hostname))
    return int(digits[0]) if digits else None


def rail_of(scheme: Scheme, host: int | None, number: int, interface: str) -> rails.Rail:
    """Return the rail of that number, with its address, and with its gateway, plane and VLAN if the scheme has any."""
    if host is None:
        raise InputError(
            "fabric_network_scheme needs a number for this host, and its name does not end in one. Set"
            " fabric_network_host_number."
        )
    first = ipaddress.ip_interface(scheme["first"])
    plane = number % scheme.get("planes", 1)
    if "plane_step" in scheme:
        offset = number // scheme["planes"] * _amount(scheme["rail_step"]) + plane * _amount(scheme["plane_step"])
    else:
        offset = number * _amount(scheme["rail_step"])
    which, remedy = f"rail {number} of host {host}", "Correct the scheme, or set fabric_network_host_number."
    try:
        base = first.ip + offset
        address = base + host * _amount(scheme["host_step"])
    except ValueError as error:
        raise InputError(f"fabric_network_scheme runs past the last IP address for {which}. {remedy}") from error
    of_rail, subnet = (ipaddress.ip_interface((each, first.network.prefixlen)).network for each in (base, address))
    if _amount(scheme["host_step"]) < subnet.num_addresses and subnet != of_rail:
        raise InputError(
            f"fabric_network_scheme gives {which} {address}, outside the rail's subnet {of_rail}. {remedy}"
        )
    rail: rails.Rail = {"interface": interface, "address": f"{address}/{subnet.prefixlen}"}
    if "gateway" in scheme:
        rail["gateway"] = str(_gateway(scheme["gateway"], address, subnet))
    if "planes" in scheme:
        rail["plane"] = plane
    if "vlan" in scheme:
        rail["vlan"] = scheme["vlan"]
    fault = "its own gateway" if rail.get("gateway") == str(address) else rails.why_unusable(rail["address"])
    if fault:
        raise InputError(f"fabric_network_scheme gives {which} {rail['address']}, which is {fault}. {remedy}")
    return rail


def _amount(step: str) -> int:
    return int(step) if step.isdecimal() else int(ipaddress.ip_address(step))


def _gateway(kind: str, address: Address, subnet: Network) -> Address:
    if kind == "peer":
        return subnet[1] if address == subnet[0] else subnet[0]
    has_reserved_ends = subnet.num_addresses > 2
    if kind == "first":
        return subnet[1 if has_reserved_ends else 0]
    return subnet[-2 if has_reserved_ends and subnet.version == 4 else -1]
