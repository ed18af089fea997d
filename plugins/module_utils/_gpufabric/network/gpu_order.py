"""Numbers for a host's rails in the order of their GPUs, from the hardware as it is now."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from ..common import InputError, counted, listed, natural_order
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port, names


class _Switch(NamedTuple):
    """GPUs that share a PCIe switch, and the rails beside them."""

    gpus: tuple[str, ...]
    rails: list[Port]


def by_gpu(plan: FabricPlan, rails: list[Port]) -> dict[Port, int]:
    """Number the rails. A GPU that lacks its rail leaves a gap, so that the others match those of a whole host.

    Raises InputError where the numbers would be a guess, as a wrong number is a wrong address.
    """
    _require_certain(plan, rails)
    in_order = sorted(rails, key=lambda port: (min(port.near_gpus, default="~"), natural_order(port.location)))
    switches = _switches(plan, in_order)
    equipped = [switch for switch in switches if switch.rails]
    has_a_rail_for_most = 2 * len(equipped) > len(switches) and all(port.near_gpus for port in rails)
    if plan.settings.rdma_expected_rails or not has_a_rail_for_most:
        return {port: number for number, port in enumerate(in_order)}

    shares = Counter(Fraction(len(switch.rails), len(switch.gpus)) for switch in equipped)
    usual = max(shares, key=lambda share: (shares[share], share))
    numbers: dict[Port, int] = {}
    start = Fraction(0)
    for switch in switches:
        expected = usual * len(switch.gpus)
        if switch.rails and len(switch.rails) != expected:
            raise InputError(
                f"The rails cannot be numbered: the GPU at {listed(switch.gpus)} has"
                f" {counted(len(switch.rails), 'rail')} ({names(switch.rails)}), unlike the others. Repair the lost"
                " card, or name a storage port in rdma_exclude. If the host is meant to be so, set rdma_expected_rails"
                f" to {len(rails)}."
            )
        numbers.update({port: int(start) + position for position, port in enumerate(switch.rails)})
        start += expected
    return numbers


def _switches(plan: FabricPlan, rails: list[Port]) -> list[_Switch]:
    beside: dict[tuple[str, ...], list[Port]] = {}
    for port in rails:
        if port.near_gpus:
            beside.setdefault(tuple(plan.topology.nearest(port.pci, plan.topology.gpus)[0]), []).append(port)
    served = {gpu for port in rails for gpu in port.near_gpus}
    for gpu in plan.topology.gpus:
        if gpu not in served:
            beside.setdefault(tuple(sorted(plan.topology.near_gpus(gpu) - served | {gpu})), [])
    return [_Switch(gpus, beside[gpus]) for gpus in sorted(beside)]


def _require_certain(plan: FabricPlan, rails: list[Port]) -> None:
    settings, gpus = plan.settings, len(plan.topology.gpus)
    for doubt in plan.selection.findings:
        if doubt.id in ("hca_ambiguous", "unreadable"):
            raise InputError(f"The rails cannot be numbered ({doubt.subject}): {doubt.message} {doubt.remedy}")
    if settings.rdma_expected_rails not in (None, len(rails)):
        raise InputError(
            f"The rails cannot be numbered: the host has {len(rails)}, and rdma_expected_rails is"
            f" {settings.rdma_expected_rails}. Look for a lost card with `lspci`, or name other ports in rdma_exclude."
        )
    # The rail of a lost GPU looks like a storage port. Servers have 1, 2, 4, 8 or 16 GPUs.
    strays = [port for port in plan.ports if port.kind == rails[0].kind and rails[0].near_gpus and not port.near_gpus]
    looks_incomplete = gpus & (gpus - 1) and strays and not settings.rdma_expected_rails
    if settings.rdma_expected_gpus not in (None, gpus) or (looks_incomplete and settings.rdma_expected_gpus is None):
        raise InputError(
            f"The rails cannot be numbered in the order of their GPUs: the host has {counted(gpus, 'GPU')}, so one"
            " seems to be missing. Look for it with `lspci`. If the host is meant to be so, set rdma_expected_gpus to"
            f" {gpus}."
        )
