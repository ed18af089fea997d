"""The rails' addresses as the network team needs them, one row for each rail."""

from __future__ import annotations

from typing import Optional, TypedDict

from ..facts import Facts
from ..settings.variables import Settings
from .wanted import WantedNetwork

_Text = Optional[str]


class AddressRow(TypedDict):
    rail: str  # such as rail0 where the rails are numbered, and else the interface's name
    interface: str
    mac: _Text
    address: str  # with its prefix length, or dhcp
    gateway: _Text
    switch_port: _Text  # as LLDP tells it, or else the switch that cabling_map names


def address_rows(wanted: WantedNetwork, facts: Facts, settings: Settings) -> list[AddressRow]:
    numbers = {rail.location: rail.number for rail in wanted.numbered if rail.number is not None}
    rows: list[AddressRow] = []
    for link in wanted.links or ():
        now = wanted.present.get(link.interface, "")
        netdev, far = facts["netdevs"].get(now), facts.get("neighbours", {}).get(now)
        location = (netdev["pci"] if netdev else link.pci) or link.interface
        declared = (to for name, to in settings.cabling_map.items() if name in (link.interface, now, location))
        rows.append(
            {
                "rail": f"rail{numbers[location]}" if location in numbers else link.interface,
                "interface": link.name,
                "mac": netdev["mac"] if netdev else link.mac,
                "address": link.address or "dhcp",
                "gateway": link.gateway,
                "switch_port": f"{far['name']} {far['port']}" if far else next(declared, None),
            }
        )
    return rows
