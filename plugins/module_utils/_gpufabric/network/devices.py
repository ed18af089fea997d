"""Which of the host's interfaces each rail means, and whether it may be touched."""

from __future__ import annotations

from ..common import InputError, listed
from ..facts import Facts
from ..lookups import is_bound
from .layout import Link


def find(link: Link, facts: Facts) -> str | None:
    """Return the interface's present name."""
    physical = {name: netdev for name, netdev in facts["netdevs"].items() if not netdev["lowers"]}
    if not (link.mac or link.pci):
        return link.interface if link.interface in facts["netdevs"] else None
    found = [
        name
        for name, netdev in physical.items()
        if link.mac in (None, netdev["mac"]) and link.pci in (None, netdev["pci"])
    ]
    if len(found) > 1:
        raise InputError(f"The rail {link.interface} matches {listed(found)}. Match it by its mac.")
    return found[0] if found else None


def is_lent(pci: str | None, facts: Facts) -> bool:
    """Return whether the card is there with its driver and only its interface is gone, as into a pod."""
    return is_bound(facts, pci) and all(netdev["pci"] != pci for netdev in facts["netdevs"].values())


def protected_interfaces(facts: Facts) -> dict[str, str]:
    """Return the interfaces that must be left alone, with all that they stand on, and why."""
    failure = facts.get("read_failures", {}).get("addresses")
    if failure:
        raise InputError(f"The host's addresses cannot be read, so no interface is touched: {failure}. Repair `ip`.")
    found = {
        **dict.fromkeys(facts["default_route"], "the default route"),
        **dict.fromkeys(facts["connection"], "Ansible's connection"),
    }
    pending = list(found)
    while pending:
        name = pending.pop()
        if name not in facts["netdevs"]:
            continue
        lowers = [lower for lower in facts["netdevs"][name]["lowers"] if lower not in found]
        found.update(dict.fromkeys(lowers, found[name]))
        pending += lowers
    return found


def is_configured(link: Link, facts: Facts) -> bool:
    """Return whether the live interface is as the link says. One without a carrier cannot show it."""
    physical, netdev = facts["netdevs"].get(link.interface), facts["netdevs"].get(link.name)
    if physical and not physical["carrier"]:
        return True
    return bool(
        netdev
        and (netdev["mtu"], netdev["master"]) == (link.mtu, link.vrf)
        and link.address in (None, *netdev["addresses"])
    )


def awaits_lease(link: Link, facts: Facts) -> bool:
    netdev = facts["netdevs"].get(link.name)
    if link.address or not netdev or not netdev["carrier"]:
        return False
    return all(":" in address for address in netdev["addresses"])
