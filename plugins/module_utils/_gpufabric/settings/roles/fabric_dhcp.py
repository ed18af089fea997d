"""The variables of the fabric_dhcp role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import switches, values
from ..declaration import variable
from ..values import integer, list_of


@dataclass(frozen=True)
class FabricDhcpVariables:
    fabric_dhcp_interfaces: tuple[str, ...] = variable(
        [], list_of(values.interface), "The interfaces that lead to the service leaves."
    )
    fabric_dhcp_bond: str = variable("bond0", values.interface, "The bond's name.")
    fabric_dhcp_vlans: tuple[int, ...] = variable(
        [], switches.vlan_ids, "The VLANs to serve. Empty, those of `switch_fabric_vlans`."
    )
    fabric_dhcp_subnets: dict[int, str] = variable(
        {},
        switches.subnets,
        "By VLAN, a subnet in place of 10.10.V.0/24. The node takes its last address, and leases the others.",
    )
    fabric_dhcp_lease_minutes: int = variable(60, integer(2), "How long a lease lasts.")
