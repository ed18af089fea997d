"""A switch's numbers. This is also its entry in the switches' plan.json."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

PEER_GROUP = "evpn-peers"
VXLAN_OVERHEAD = 50


class Link(TypedDict):
    port: int
    address: str
    subnet: str
    peer: str
    peer_address: str
    peer_asn: int


class Mlag(TypedDict):
    id: int
    primary: bool
    ports: list[int]
    subnet: str
    address: str
    peer_address: str
    peer_loopback: str
    tunnel: str
    vip: str | None


@dataclass
class Switch:
    name: str
    is_spine: bool
    asn: int
    loopback: str
    mtu: int  # of the routed links
    links: list[Link] = field(default_factory=list)
    host_ports: list[int] = field(default_factory=list)
    host_mtu: int = 0
    vnis: dict[int, int] = field(default_factory=dict)  # by VLAN
    mlag: Mlag | None = None
