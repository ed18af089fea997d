"""Readers of the `switch_fabric_` lists."""

from __future__ import annotations

import re
from typing import TypedDict, cast

from ..common import InputError
from . import values

MAX_PORT, MAX_SPINE, MAX_LEAF = 128, 31, 255
IPL_VLAN = 4094

asn = values.integer(1, 2**32 - 2)
_name = values.matching(r"[A-Za-z][A-Za-z0-9-]{0,62}", "a host name of letters, digits and hyphens")
_port = values.integer(1, MAX_PORT)


class _OptionalSpine(TypedDict, total=False):
    loopback: str


class Spine(_OptionalSpine):
    name: str
    id: int


class Leaf(Spine, total=False):
    asn: int
    host_ports: tuple[int, ...]
    bonded_ports: tuple[int, ...]
    mlag_peer: str
    mlag_ports: tuple[int, ...]
    mlag_vip: str
    mlag_tunnel: str


class _OptionalCable(TypedDict, total=False):
    subnet: str


class Cable(_OptionalCable):
    leaf: str
    leaf_port: int
    spine: str
    spine_port: int


def numbers(lowest: int, highest: int) -> values.Reader[tuple[int, ...]]:
    takes = f"numbers from {lowest} to {highest}, or ranges such as 9-16"

    def read(value: object) -> tuple[int, ...]:
        found: list[int] = []
        for item in values.items(value):
            match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", str(item))
            if not match or not lowest <= int(match[1]) <= int(match[2] or match[1]) <= highest:
                raise InputError(f"must be {takes}")
            found += range(int(match[1]), int(match[2] or match[1]) + 1)
        return tuple(found)

    return values.Reader(takes, read)


@values.reader("an IPv4 subnet")
def ipv4_subnet(value: object) -> str:
    if ":" in values.subnet(value):
        raise InputError("must be an IPv4 subnet")
    return values.subnet(value)


_ipv4 = values.matching(r"[0-9.]+", "an IPv4 address")
_ports = numbers(1, MAX_PORT)
vlan_ids = numbers(2, IPL_VLAN - 1)


@values.reader("an IPv4 address")
def _address(value: object) -> str:
    return values.ip_address(_ipv4(value))


@values.reader("an IPv4 address with its prefix length")
def _vip(value: object) -> str:
    ipv4_subnet(value)
    return values.text(value)


@values.reader("a list of mappings")
def spines(value: object) -> tuple[Spine, ...]:
    readers: dict[str, values.Reader[object]] = {
        "name": _name,
        "id": values.integer(1, MAX_SPINE),
        "loopback": _address,
    }
    return cast("tuple[Spine, ...]", values.records(value, readers, "name", "id"))


@values.reader("a list of mappings")
def leaves(value: object) -> tuple[Leaf, ...]:
    readers: dict[str, values.Reader[object]] = {
        "name": _name,
        "id": values.integer(1, MAX_LEAF),
        "asn": asn,
        "loopback": _address,
        "host_ports": _ports,
        "bonded_ports": _ports,
        "mlag_peer": _name,
        "mlag_ports": _ports,
        "mlag_vip": _vip,
        "mlag_tunnel": _address,
    }
    return cast("tuple[Leaf, ...]", values.records(value, readers, "name", "id"))


@values.reader("a list of mappings")
def links(value: object) -> tuple[Cable, ...]:
    required: dict[str, values.Reader[object]] = {
        "leaf": _name,
        "leaf_port": _port,
        "spine": _name,
        "spine_port": _port,
    }
    return cast("tuple[Cable, ...]", values.records(value, {**required, "subnet": ipv4_subnet}, *required))


@values.reader("a mapping")
def subnets(value: object) -> dict[int, str]:
    return {
        values.integer(2, IPL_VLAN - 1)(vlan): ipv4_subnet(subnet) for vlan, subnet in values.mapping(value).items()
    }


@values.reader("a mapping")
def vnis(value: object) -> dict[int, int]:
    return {
        values.integer(2, IPL_VLAN - 1)(vlan): values.integer(1, 2**24 - 1)(vni)
        for vlan, vni in values.mapping(value).items()
    }
