"""Each rail's number, which its address and its names follow. The host records it, so that no fault changes it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Optional, TypedDict

from .. import paths
from ..common import InputError
from ..documents import to_document
from ..fabric.plan import FabricPlan, make_plan
from ..fabric.ports import Port
from ..fabric.qos import physical_interfaces
from ..facts import Facts
from ..probe.pci import ADDRESS, slot_of
from ..records import read_record
from ..settings.variables import Settings
from .gpu_order import by_gpu


class _StoredRail(TypedDict):
    number: Optional[int]
    location: str
    # The names that it had when it was first numbered, and gets back without rdma_rail_names.
    device: str
    interface: Optional[str]


class _Stored(TypedDict):
    rails: list[_StoredRail]


@dataclass(frozen=True)
class NumberedRail:
    number: int | None  # None for a port that was once a rail, and whose number another has now
    location: str
    first_device: str
    first_interface: str | None
    port: Port | None = None  # None while the card is lost, or lent to a pod
    interface: str | None = None  # its present name
    is_chosen: bool = True

    @property
    def pci(self) -> str | None:
        return self.location if ADDRESS.fullmatch(self.location) else None


def numbered_rails(facts: Facts, settings: Settings) -> list[NumberedRail]:
    """Return the rails by number. Without a scheme and rdma_rail_names, only those that an earlier run numbered."""
    remedy = "Delete it while the host has all its cards, and run site again."
    stored = read_record(facts, paths.RAIL_NUMBERS, _Stored, remedy)
    recorded = {
        row["location"]: NumberedRail(row["number"], row["location"], row["device"], row["interface"])
        for row in (stored["rails"] if stored else [])
    }
    is_wanted = bool(settings.fabric_network_scheme or settings.rdma_rail_names)
    if not (is_wanted or recorded):
        return []
    plan = _plan_without_management(facts, settings)
    chosen = _cabled(plan, recorded)
    if is_wanted and chosen:
        recorded = _renumbered(plan, chosen, recorded, facts)
    ports = {port.location: port for port in reversed(plan.ports) if not port.is_representor} | {
        port.location: port for port in chosen
    }
    rails = [
        replace(rail, port=port, interface=_interface(port, facts), is_chosen=port in chosen or not chosen)
        if (port := ports.get(rail.location))
        else rail
        for rail in recorded.values()
    ]
    return sorted(rails, key=lambda rail: (rail.number is None, rail.number, rail.location))


def record_text(rails: list[NumberedRail]) -> str:
    rows = [
        _StoredRail(
            number=rail.number, location=rail.location, device=rail.first_device, interface=rail.first_interface
        )
        for rail in rails
    ]
    return to_document({"rails": rows})


def _plan_without_management(facts: Facts, settings: Settings) -> FabricPlan:
    """Return a choice of rails that leaves the management port out.

    While the rails are still down, the port with the default route is the only one that seems cabled.
    """
    plan = make_plan(facts, settings)
    if management := [port.name for port in plan.rails if port.has_default_route and not port.near_gpus]:
        plan = make_plan(facts, replace(settings, rdma_exclude=(*settings.rdma_exclude, *management)))
    if settings.rdma_rail_names and settings.nccl_ib_hca and not plan.rails:  # it may have the names that are to come
        return _plan_without_management(facts, replace(settings, nccl_ib_hca=None))
    return plan


def _cabled(plan: FabricPlan, recorded: dict[str, NumberedRail]) -> list[Port]:
    """Leave out the second port of two-port cards, if it is cabled on none of them."""
    cards = {slot_of(location) for location in recorded}
    in_use = [port for port in plan.rails if port.has_link or port.has_address or port.location in recorded]
    functions = {port.location.rpartition(".")[2] for port in in_use}
    cards |= {port.card for port in plan.rails if port.location.rpartition(".")[2] in functions}
    return [
        port
        for port in plan.rails
        if not port.pci or port.location.rpartition(".")[2] in functions or port.card not in cards
    ]


def _renumbered(
    plan: FabricPlan, chosen: list[Port], recorded: dict[str, NumberedRail], facts: Facts
) -> dict[str, NumberedRail]:
    numbered = {location for location, rail in recorded.items() if rail.number is not None}
    is_whole = numbered <= {port.location for port in plan.ports} and not plan.record.lacks_gpus
    may_change = plan.settings.rdma_accept_rails
    if numbered >= {port.location for port in chosen} and not (may_change and is_whole):
        return recorded
    for port in chosen:
        if port.bonded or sum(other.location == port.location for other in chosen) > 1:
            raise InputError(
                f"{port.name} is a bond, or one of several ports of a device, so it cannot be numbered. Unset"
                " fabric_network_scheme and rdma_rail_names for this host, and list its rails in fabric_network_rails."
            )
    numbers = by_gpu(plan, chosen)
    rails = {
        location: replace(rail, number=None) if rail.number in numbers.values() else rail
        for location, rail in recorded.items()
    }
    for port, number in numbers.items():
        rail = recorded.get(port.location) or NumberedRail(None, port.location, port.device, _interface(port, facts))
        if rail.number not in (None, number) and not may_change:
            raise InputError(
                f"The host has new rails, so {port.name} would change from rail {rail.number} to rail {number}, with"
                " its address and names. Name the new ports in rdma_exclude, or run once with rdma_accept_rails=true."
            )
        rails[port.location] = replace(rail, number=number)
    return rails


def _interface(port: Port, facts: Facts) -> str | None:
    own = physical_interfaces(port, facts)
    return port.netdev if port.netdev in own else next(iter(own), None)
