"""The interface over which the ranks of a job first find each other."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.job import JobSettings
from ..fabric.plan import FabricPlan
from ..facts import Facts, Netdev
from ..findings import Finding, error_if, finding

KEY = "NCCL_SOCKET_IFNAME"
_LOOPBACK = "lo"  # the probe leaves it out
_LAST_RESORTS = ("docker", "lo")


def check_bootstrap(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    netdevs = facts["netdevs"]
    addressed = [
        name
        for name, netdev in netdevs.items()
        if netdev["addresses"] or netdev["networks"] or netdev.get("link_local") or name in facts["default_route"]
    ]
    reachable = [name for name in addressed if not _stays_on_host(name, netdevs[name], facts, plan)]
    value = job.environment.get(KEY, "")
    if not netdevs or not plan.rails:
        return
    # NCCL ignores a value of one character.
    if len(value) < 2:
        candidates = [name for name in addressed if not name.startswith(_LAST_RESORTS)]
        chosen = _first([name for name in candidates if name.startswith("ib")] or candidates, netdevs)
        if chosen and reachable and chosen not in reachable:
            message = f"Without {KEY}, NCCL starts on {chosen}, which no other host can reach."
            remedy = f"Set {KEY}={(facts['default_route'] or reachable)[0]} in nccl_settings, and run site."
            yield finding("nccl_interface_unreachable", chosen, message, remedy)
        return
    source = job.sources[KEY]
    remedy = f"Name one of {listed(reachable)} in {source}, or unset it."
    matches = list(filter(nccl_model.parse_hca(value).takes_interface, [_LOOPBACK, *addressed]))
    if not matches:
        message = f"{KEY}={value} matches no interface that has an address, so no job can start."
        yield finding("nccl_misconfigured", source, message, remedy)
        return
    chosen = _LOOPBACK if _LOOPBACK in matches else _first(matches, netdevs)
    if chosen and chosen not in reachable and plan.settings.nccl_settings.get(KEY) != value:
        message = f"With {KEY}={value}, NCCL starts on {chosen}, which no other host can reach."
        is_certain = chosen == _LOOPBACK or not set(matches) & set(reachable)
        yield finding("nccl_misconfigured", source, message, remedy, error_if(is_certain))


def _first(names: list[str], netdevs: dict[str, Netdev]) -> str | None:
    """The kernel lists the IPv4 addresses first, in the order of their interfaces. None where that is not known."""
    indexes = {name: netdevs[name].get("index") for name in names}
    if len(names) > 1 and None in indexes.values():
        return None
    return min(names, key=lambda name: (not _has_ipv4(netdevs[name]), indexes[name]), default=None)


def _has_ipv4(netdev: Netdev) -> bool:
    return bool(netdev.get("link_local")) or any(
        ":" not in each for each in (*netdev["addresses"], *netdev["networks"])
    )


def _stays_on_host(name: str, netdev: Netdev, facts: Facts, plan: FabricPlan) -> bool:
    """Such as the link to the BMC, or a bridge for containers or VMs."""
    if name in facts["default_route"] or any(name in port.netdevs for port in plan.rails):
        return False
    is_only_link_local = all(each.startswith("169.254.") for each in (*netdev["addresses"], *netdev["networks"]))
    has_uplink = any(lower in facts["netdevs"] and not lower.startswith(("vnet", "tap")) for lower in netdev["lowers"])
    return is_only_link_local or name.startswith("docker") or (netdev["kind"] == "bridge" and not has_uplink)
