"""Which of the host's interfaces each rail means, and whether it may be touched."""

from __future__ import annotations

from ..common import Data, InputError, listed
from .layout import Link


def find(link: Link, facts: Data) -> str | None:
    """The interface's present name."""
    physical = {name: netdev for name, netdev in facts["netdevs"].items() if not netdev["lowers"]}
    if not (link.mac or link.pci):
        return link.interface if link.interface in facts["netdevs"] else None
    found = [
        name
        for name, netdev in physical.items()
        if link.mac in (None, netdev["mac"]) and link.pci in (None, netdev.get("pci"))
    ]
    if len(found) > 1:
        raise InputError(f"The rail {link.interface} matches {listed(found)}. Match it by its mac.")
    return found[0] if found else None


def is_lent(pci: str | None, facts: Data) -> bool:
    """The card is there with its driver, and only its interface is gone, as into a pod."""
    bound = facts["pci"].get(pci, {}).get("driver") not in (None, "vfio-pci")
    return bound and all(netdev.get("pci") != pci for netdev in facts["netdevs"].values())


def lifelines(facts: Data) -> dict[str, str]:
    """The interfaces that must be left alone, with all that they stand on, and why."""
    found = {
        **dict.fromkeys(facts["default_route"], "the default route"),
        **dict.fromkeys(facts.get("connection", []), "Ansible's connection"),
    }
    pending = list(found)
    while pending:
        name = pending.pop()
        lowers = [lower for lower in facts["netdevs"].get(name, {}).get("lowers", []) if lower not in found]
        found.update(dict.fromkeys(lowers, found[name]))
        pending += lowers
    return found


def is_configured(link: Link, facts: Data) -> bool:
    """Whether the live interface is as the link says. One without a carrier cannot show it."""
    wire, netdev = (facts["netdevs"].get(name) for name in (link.interface, link.name))
    if wire and not wire.get("carrier", True):
        return True
    return bool(
        netdev
        and (netdev["mtu"], netdev["master"]) == (link.mtu, link.vrf)
        and link.address in (None, *netdev.get("addresses", []))
    )


def awaits_lease(link: Link, facts: Data) -> bool:
    netdev = facts["netdevs"].get(link.name)
    if link.address or not netdev or not netdev.get("carrier", True):
        return False
    return all(":" in address for address in netdev.get("addresses", []))
