"""Rails for NetworkManager."""

from __future__ import annotations

import uuid

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.network.layout import Link
from ..work.step import Step

RELOAD = [["nmcli", "connection", "reload"]]


def write(step: Step, links: list[Link]) -> None:
    for link in links:
        for name, template in _connections(link).items():
            variables = {**link.variables(), "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"gpufabric:{name}"))}
            step.want(managed_files.NETWORKMANAGER.named(name, template), variables)


def bring_up(changed: list[Link]) -> list[list[str]]:
    names = [name for link in changed for name in _connections(link)]
    return [["nmcli", "--wait=20", "connection", "up", f"gpufabric-{name}"] for name in names]


def _connections(link: Link) -> dict[str, str]:
    """Return the template of each connection, by its interface. Each comes after those that it stands on."""
    connections = {}
    if link.vrf:
        connections[link.vrf] = "vrf.nmconnection.j2"
    if link.vlan:
        connections[link.interface] = "vlan-parent.nmconnection.j2"
    connections[link.name] = "rail.nmconnection.j2"
    return connections
