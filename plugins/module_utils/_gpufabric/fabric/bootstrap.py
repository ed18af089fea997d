"""The interface over which the ranks of a job first find each other."""

from __future__ import annotations

from ..facts import Facts, Netdev
from ..lookups import is_vrf
from .ports import Port

KEY = "NCCL_SOCKET_IFNAME"
_LAST_RESORTS = ("docker", "lo")


def addressed_interfaces(facts: Facts) -> list[str]:
    return [
        name
        for name, netdev in facts["netdevs"].items()
        if netdev["addresses"] or netdev["networks"] or netdev.get("link_local") or name in facts["default_route"]
    ]


def reachable_interfaces(facts: Facts, rails: list[Port]) -> list[str]:
    return [name for name in addressed_interfaces(facts) if not _stays_on_host(name, facts, rails)]


def unreachable_default(facts: Facts, rails: list[Port]) -> tuple[str, str] | None:
    """Return NCCL's default interface and a better one, if other hosts cannot reach the default."""
    candidates = [name for name in addressed_interfaces(facts) if not name.startswith(_LAST_RESORTS)]
    chosen = first_of([name for name in candidates if name.startswith("ib")] or candidates, facts["netdevs"])
    reachable = reachable_interfaces(facts, rails)
    return (
        (chosen, (facts["default_route"] or reachable)[0]) if chosen and reachable and chosen not in reachable else None
    )


def first_of(names: list[str], netdevs: dict[str, Netdev]) -> str | None:
    """Return the interface among these that NCCL would take.

    The kernel lists the IPv4 addresses first, in the order of their interfaces. None where that is not known.
    """
    indexes = {name: netdevs[name].get("index") for name in names}
    if len(names) > 1 and None in indexes.values():
        return None
    return min(names, key=lambda name: (not _has_ipv4(netdevs[name]), indexes[name]), default=None)


def _has_ipv4(netdev: Netdev) -> bool:
    return bool(netdev.get("link_local")) or any(
        ":" not in each for each in (*netdev["addresses"], *netdev["networks"])
    )


def _stays_on_host(name: str, facts: Facts, rails: list[Port]) -> bool:
    """Return whether other hosts cannot reach an interface.

    Such as the link to the BMC, a bridge for containers or VMs, or a rail in a VRF, which NCCL cannot bind.
    """
    netdev = facts["netdevs"][name]
    if is_vrf(facts, netdev["master"]):
        return True
    if name in facts["default_route"] or any(name in port.netdevs for port in rails):
        return False
    is_only_link_local = all(each.startswith("169.254.") for each in (*netdev["addresses"], *netdev["networks"]))
    has_uplink = any(lower in facts["netdevs"] and not lower.startswith(("vnet", "tap")) for lower in netdev["lowers"])
    return is_only_link_local or name.startswith("docker") or (netdev["kind"] == "bridge" and not has_uplink)
