"""Readers of the `switch_fabric_` lists."""

from __future__ import annotations

import re

from .. import values
from ..common import Data, InputError

MAX_PORT, MAX_SPINE, MAX_LEAF = 128, 31, 255
IPL_VLAN = 4094

asn = values.integer(1, 2**32 - 2)
_name = values.matching(r"[A-Za-z][A-Za-z0-9-]{0,62}", "a host name of letters, digits and hyphens")
_port = values.integer(1, MAX_PORT)


def numbers(lowest: int, highest: int) -> values.Reader:
    """Such as `9-16, 20`."""

    def read(value: object) -> tuple[int, ...]:
        found: list[int] = []
        for item in values.items(value):
            match = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", str(item))
            if not match or not lowest <= int(match[1]) <= int(match[2] or match[1]) <= highest:
                raise InputError(f"must be numbers from {lowest} to {highest}, or ranges such as 9-16")
            found += range(int(match[1]), int(match[2] or match[1]) + 1)
        return tuple(found)

    return read


def ipv4_subnet(value: object) -> str:
    if ":" in values.subnet(value):
        raise InputError("must be an IPv4 subnet")
    return values.subnet(value)


_ipv4 = values.matching(r"[0-9.]+", "an IPv4 address")
_ports = numbers(1, MAX_PORT)
vlan_ids = numbers(2, IPL_VLAN - 1)


def _address(value: object) -> str:
    return values.ip_address(_ipv4(value))


def _vip(value: object) -> str:
    ipv4_subnet(value)
    return values.text(value)


def spines(value: object) -> tuple[Data, ...]:
    return values.records(
        value, {"name": _name, "id": values.integer(1, MAX_SPINE), "loopback": _address}, "name", "id"
    )


def leaves(value: object) -> tuple[Data, ...]:
    readers = {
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
    return values.records(value, readers, "name", "id")


def links(value: object) -> tuple[Data, ...]:
    readers = {"leaf": _name, "leaf_port": _port, "spine": _name, "spine_port": _port}
    return values.records(value, {**readers, "subnet": ipv4_subnet}, *readers)


def subnets(value: object) -> dict[int, str]:
    return {
        values.integer(2, IPL_VLAN - 1)(vlan): ipv4_subnet(subnet) for vlan, subnet in values.mapping(value).items()
    }


def vnis(value: object) -> dict[int, int]:
    return {
        values.integer(2, IPL_VLAN - 1)(vlan): values.integer(1, 2**24 - 1)(vni)
        for vlan, vni in values.mapping(value).items()
    }
