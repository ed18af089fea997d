"""Rails for systemd-networkd."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.network.layout import Link
from ..work.step import Step

RELOAD = [["networkctl", "reload"]]


def write(step: Step, links: list[Link]) -> None:
    for link in links:
        templates = {f"{link.name}.network": "rail.network.j2"}
        if link.vlan:
            templates[f"{link.interface}.network"] = "vlan-parent.network.j2"
            templates[f"{link.name}.netdev"] = "vlan.netdev.j2"
        if link.vrf:
            templates[f"{link.vrf}.network"] = "vrf.network.j2"
            templates[f"{link.vrf}.netdev"] = "vrf.netdev.j2"
        for name, template in templates.items():
            step.want(managed_files.NETWORKD.named(name, template), link.variables())


def bring_up(changed: list[Link]) -> list[list[str]]:
    if not changed:
        return []
    # The reload makes anew a VRF that was taken down.
    return [*RELOAD, ["networkctl", "reconfigure", *(link.interface for link in changed)]]
