"""A rail with all that its layout implies, for any backend to write down."""

from __future__ import annotations

import ipaddress
from dataclasses import asdict, dataclass
from itertools import count
from typing import NamedTuple

from ..settings import rails
from ..settings.variables import Settings

_FIRST_TABLE = 100
IPOIB_MTU = 2044  # what a subnet manager's default multicast group carries
RULE_PRIORITY = 32001  # before the main table's 32766


class Route(NamedTuple):
    to: str
    via: str | None
    table: int | None
    metric: int | None


@dataclass(frozen=True)
class Link:
    interface: str
    name: str  # of the interface or its VLAN, whichever has the address
    address: str | None  # None under DHCP
    gateway: str | None
    plane: int | None
    vlan: int | None
    mtu: int
    layout: str
    vrf: str | None
    table: int
    prefixes: list[str]
    mac: str | None
    pci: str | None
    is_infiniband: bool = False

    @property
    def is_ipv6(self) -> bool:
        return ":" in (self.address or "")

    @property
    def source(self) -> str | None:
        """Return the address whose traffic a rule sends to this rail's table."""
        return str(self.address).partition("/")[0] if self.layout == "policy" else None

    @property
    def routes(self) -> list[Route]:
        # In one table, routes to the same prefix must differ in their metric.
        table, metric = (None, self.table) if self.layout == "plain" else (self.table, None)
        own = [Route(str(ipaddress.ip_interface(str(self.address)).network), None, table, None)] if self.source else []
        return own + [Route(prefix, self.gateway, table, metric) for prefix in self.prefixes]

    def variables(self) -> dict[str, object]:
        """Return what a template reads as `rdma_file`."""
        return {
            **asdict(self),
            "is_ipv6": self.is_ipv6,
            "source": self.source,
            "rule_priority": RULE_PRIORITY,
            "routes": [route._asdict() for route in self.routes],
        }


def make_links(given: tuple[rails.Rail, ...], settings: Settings, earlier: list[Link]) -> list[Link]:
    """Return the link of each rail.

    A rail keeps its table for life, so that taking one out disturbs no other.
    """
    tables = {link.interface: link.table for link in earlier}
    free = (number for number in count(_FIRST_TABLE) if number not in tables.values())
    layout = settings.fabric_network_layout
    return [
        Link(
            interface=rail["interface"],
            name=rails.addressed_name(rail),
            address=rail["address"] if rails.static_address(rail) else None,
            gateway=rail.get("gateway"),
            plane=rail.get("plane"),
            vlan=rail.get("vlan"),
            mtu=rail.get("mtu", settings.fabric_network_mtu),
            layout=layout,
            vrf=rails.vrf_name(rail) if layout == "vrf" else None,
            table=tables.get(rail["interface"]) or next(free),
            prefixes=[route for route in settings.fabric_network_routes if (":" in route) == (":" in rail["address"])],
            mac=rail.get("mac"),
            pci=rail.get("pci"),
        )
        for rail in given
    ]
