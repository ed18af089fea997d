"""Gives a finding about a rail what the person at the rack needs to find it."""

from __future__ import annotations

from collections.abc import Mapping

from ..findings import FindingData, PortDetails, subjects_in
from .summary import RailSummary


def with_ports(
    findings: list[FindingData], host: str, rails: list[RailSummary], last_seen: Mapping[str, str]
) -> list[FindingData]:
    """Return the findings with the details of their ports, for a repair ticket.

    A link that is down cannot name its switch, so `last_seen` has the switch port that each rail had.
    """
    detailed: list[FindingData] = []
    for item in findings:
        ports = [_details(rail, last_seen) for rail in rails if is_about(item, host, rail)]
        detailed.append({**item, "ports": ports} if ports else item)
    return detailed


def is_about(item: FindingData, host: str, rail: RailSummary) -> bool:
    return bool({rail["name"], rail["pci"], f"{host} {rail['name']}"} & set(subjects_in(item["subject"])))


def switch_port(rail: RailSummary) -> str | None:
    far = rail["neighbour"]
    return f"{far['name'] or far['switch']} port {far['port']}" if far else None


def _details(rail: RailSummary, last_seen: Mapping[str, str]) -> PortDetails:
    earlier = f"{last_seen[rail['name']]} (last seen)" if rail["name"] in last_seen else None
    return {
        "name": rail["name"],
        "pci": rail["pci"],
        "slot": rail["slot"],
        "hardware_address": rail["hardware_address"],
        "serial": rail["serial"],
        "switch_port": switch_port(rail) or earlier,
    }
