"""Each RoCE rail's right GID, and the least that nccl.conf must say for NCCL to land on it."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..common import Network, listed
from ..findings import Finding, NoSafePlanError, finding
from ..hardware import ETHERNET
from ..settings.nccl_keys import ADDR_FAMILY, ADDR_RANGE, GID_INDEX
from ..settings.variables import Settings
from . import nccl_model
from .ports import Gid, Port, names


@dataclass
class GidPlan:
    targets: dict[Port, Gid] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)

    @property
    def common_index(self) -> int | None:
        indexes = {gid.index for gid in self.targets.values()}
        return indexes.pop() if len(indexes) == 1 else None

    @property
    def each_index(self) -> str:
        return listed(f"{port.name} at {gid.index}" for port, gid in self.targets.items())

    def pin(self, reason: str) -> None:
        self.keys, self.reason = {GID_INDEX: str(self.common_index)}, reason

    def misses(self, environment: nccl_model.Environment, version: tuple[int, ...]) -> dict[Port, int]:
        """Return the ports on which NCCL would use another entry, with its index."""
        landed = {port: nccl_model.gid_index(environment, port.gids, version) for port in self.targets}
        return {port: index for port, index in landed.items() if not self.serves(port, index)}

    def serves(self, port: Port, index: int | None) -> bool:
        wanted = (index, self.targets[port].address, 2)
        return any((gid.index, gid.address, gid.version) == wanted for gid in port.gids)


def describe(port: Port, index: int) -> str:
    return next((str(gid) for gid in port.gids if gid.index == index), f"index {index} (empty)")


def choose_gids(plan: GidPlan, rails: list[Port], host_netdevs: set[str], settings: Settings) -> None:
    """Fill the plan. On NoSafePlanError it still holds the targets that were found."""
    if rails[0].link_layer != ETHERNET:
        plan.reason = "InfiniBand needs no GID key"
        return
    subnets = [ipaddress.ip_network(subnet) for subnet in settings.rdma_fabric_subnets]
    candidates = {port: _candidates(port, subnets, host_netdevs) for port in rails}
    if not any(candidates.values()):
        candidates = {port: _candidates(port, subnets, host_netdevs, link_local=True) for port in rails}
    # A down rail that kept its address counts too, so that the file is still right when it returns.
    candidates = {port: gids for port, gids in candidates.items() if gids or (port.is_active and not port.is_lent)}
    if not candidates:
        message = "No rail shows a GID to this host: all are down or lent to pods."
        raise NoSafePlanError(
            finding("no_safe_plan", names(rails), message, "Run the playbook again when a rail is up.")
        )
    if isinstance(settings.gid_index, int):
        _check_requested(plan, candidates, settings.gid_index)
    else:
        _find_targets(plan, candidates, settings)
        _steer(plan, subnets, settings)


def _candidates(port: Port, subnets: list[Network], host_netdevs: set[str], link_local: bool = False) -> list[Gid]:
    right = [
        gid
        for gid in port.gids
        if gid.version == 2
        and (gid.is_ipv4_link_local if link_local else gid.routable)
        and (not subnets or any(gid.address in subnet for subnet in subnets))
    ]
    # A pod's macvlan adds entries to its parent's table, and takes them away again.
    return [gid for gid in right if gid.netdev in host_netdevs] or right


def _missing(port: Port, nobody_has_one: bool) -> Finding:
    table = listed(port.gids) or "no readable entry"
    remedy = f"Give {port.netdev or 'its netdev'} a fabric address, or leave the port out with rdma_exclude."
    link_local = next((gid.index for gid in port.gids if gid.version == 2 and not gid.routable), None)
    if nobody_has_one and link_local is not None:
        remedy += f" On a flat layer-2 fabric, nccl_ib_gid_index={link_local} uses the link-local entry."
    return finding(
        "gid_missing", port.name, f"It has no routable RoCE v2 GID on the fabric; its table has {table}.", remedy
    )


def _find_targets(plan: GidPlan, candidates: dict[Port, list[Gid]], settings: Settings) -> None:
    addressed = {port: gids for port, gids in candidates.items() if gids}
    families = {4, 6}.intersection(*({gid.address.version for gid in gids} for gids in addressed.values()))
    if not families:
        shown = listed(f"{port.name} has {gids[0].address}" for port, gids in addressed.items())
        message = f"The rails share no address family ({shown}), and NCCL uses one for all."
        raise NoSafePlanError(finding("gid_missing", names(addressed), message, "Address every rail in one family."))
    for port, gids in addressed.items():
        plan.targets[port], *others = (gid for gid in gids if gid.address.version == min(families))
        rivals = {gid.netdev for gid in others} - {plan.targets[port].netdev}
        if rivals and not settings.rdma_fabric_subnets:
            message = f"{plan.targets[port]} was taken, but {listed(others)} could be the fabric as well."
            plan.findings.append(finding("gid_ambiguous", port.name, message, "Set rdma_fabric_subnets."))
    if len(addressed) < len(candidates):
        raise NoSafePlanError(*(_missing(port, not addressed) for port in candidates if port not in addressed))


def _check_requested(plan: GidPlan, candidates: dict[Port, list[Gid]], index: int) -> None:
    nothing_better = not any(gid.version == 2 and gid.routable for port in candidates for gid in port.gids)
    refusals = []
    for port, right in candidates.items():
        entry = next((gid for gid in port.gids if gid.index == index), None)
        if entry and (entry in right or (nothing_better and entry.version == 2)):
            plan.targets[port] = entry
        elif right:
            plan.targets[port] = right[0]
            message = f"nccl_ib_gid_index asks for {describe(port, index)}, but the fabric's entry is {right[0]}."
            refusals.append(finding("gid_mismatch", port.name, message, "Set nccl_ib_gid_index to auto."))
        else:
            refusals.append(_missing(port, nothing_better))
    if refusals:
        raise NoSafePlanError(*refusals)
    if nothing_better and not all(gid.is_ipv4_link_local for gid in plan.targets.values()):
        message = f"Index {index} is link-local, which works only where no router lies between the hosts."
        plan.findings.append(
            finding("gid_link_local", names(candidates), message, "Give the rails routable addresses.")
        )
    plan.pin("set by nccl_ib_gid_index, and checked against each rail's table")


def _steer(plan: GidPlan, subnets: list[Network], settings: Settings) -> None:
    old_nccl = settings.nccl_min_version < nccl_model.AUTO_GID_SINCE
    if settings.gid_index == "pin" or old_nccl:
        cause = (
            "NCCL before 2.21 cannot find a GID itself (nccl_min_version)" if old_nccl else "nccl_ib_gid_index is pin"
        )
        _pin_or_fail(plan, cause, "or use NCCL 2.21 or later with nccl_ib_gid_index=auto")
        return
    if settings.nic_choice.link_layer == ETHERNET:
        if plan.common_index is not None:
            plan.pin(f"measured on every rail, and pinned because rdma_nic_model is {settings.rdma_nic_model}")
            return
        message = f"The indexes differ ({plan.each_index}), so none is pinned and NCCL finds each itself."
        plan.findings.append(
            finding("gid_ambiguous", names(plan.targets), message, "None needed with NCCL 2.21 or later.")
        )
    for keys in _steering_options(plan, subnets):
        if not plan.misses(keys, nccl_model.NEWEST):
            plan.keys = keys
            plan.reason = (
                "left to itself, NCCL would take another GID than the fabric's"
                if keys
                else "NCCL finds the right GID itself, and a pinned index would go stale after a link flap"
            )
            return
    _pin_or_fail(plan, "no address range leads NCCL to the right GID on every rail", "or narrow rdma_fabric_subnets")


def _pin_or_fail(plan: GidPlan, cause: str, alternative: str) -> None:
    if plan.common_index is None:
        message = f"One index must serve every rail, because {cause}; but they differ: {plan.each_index}."
        remedy = f"Add the addresses in the same order on every rail, or reboot to pack the tables; {alternative}."
        raise NoSafePlanError(finding("gid_mismatch", names(plan.targets), message, remedy))
    plan.pin(f"measured on every rail, and pinned because {cause}")


def _steering_options(plan: GidPlan, subnets: list[Network]) -> Iterator[dict[str, str]]:
    """Yield candidate GID settings, the least specific first."""
    addresses = [gid.address for gid in plan.targets.values()]
    family = {ADDR_FAMILY: "AF_INET6"} if addresses[0].version == 6 else {}
    yield family
    declared = [subnet for subnet in subnets if any(address in subnet for address in addresses)]
    cover = _supernet(declared or [ipaddress.ip_network(address) for address in addresses])
    # Undeclared, the widest block that works is likeliest to be the same on every host and to hold pods too.
    wider = [] if declared else [cover.supernet(new_prefix=length) for length in range(8, cover.prefixlen, 8)]
    for network in (*wider, cover):
        if network.prefixlen:
            yield {**family, ADDR_RANGE: str(network)}


def _supernet(networks: list[Network]) -> Network:
    cover = networks[0]
    while not all(network[0] in cover and network[-1] in cover for network in networks):
        cover = cover.supernet()
    return cover
