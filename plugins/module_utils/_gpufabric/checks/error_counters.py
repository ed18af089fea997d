"""Error counters of rails and PCIe links, judged by their growth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..common import listed
from ..counters import FLAPS, FLAPS_AT_BOOT, FULL, LIMITS, REORDERING, TRANSPORT
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..facts import Facts
from ..findings import Finding, error_if, finding
from ..hardware import AMAZON, ETHERNET
from ..state.readings import AT_BOOT, Reading, stored_readings

_CABLE = "Clean, reseat or replace the cable."
_LOSS = "Packets are lost: check PFC and ECN on the host and the switches."
_TIMEOUTS = "Peers do not answer in time: look for jobs that died, and for congestion."
_FORGET = "After the repair, reboot or run `gpufabric check --forget-errors`, which starts the count anew."


@dataclass(frozen=True)
class _Period:
    start: Reading
    seconds: float

    def excesses(self, subject: str, counts: dict[str, int]) -> dict[str, int]:
        """Return the growth of each counter that has reached a limit."""
        growth = {name: self.start.growth(subject, name, count) for name, count in counts.items() if name in LIMITS}
        return {name: grown for name, grown in growth.items() if self._reached(name, grown)}

    def severity(self, growth: dict[str, int]) -> str:
        return error_if(any("error" in self._reached(name, grown) for name, grown in growth.items()))

    def _reached(self, counter: str, grown: int) -> list[str]:
        if counter in FLAPS and self.start is AT_BOOT:
            grown -= FLAPS_AT_BOOT
        limits = LIMITS[counter]
        return [limit.severity for limit in limits if grown >= limit.growth * max(1, self.seconds / limit.seconds)]

    def describe(self, growth: dict[str, int]) -> str:
        when = "since boot" if self.start is AT_BOOT else f"in the last {self.seconds / 3600:.1f} hours"
        return f"{listed(f'{name} rose by {count}' for name, count in growth.items())} {when}"


def check_errors(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    start = next(iter(stored_readings(facts)), AT_BOOT)
    period = _Period(start, (facts.get("uptime") or 0) - start.uptime)
    # EFA's plugin chooses the devices itself, so none of them is a rail.
    for port in plan.rails or [port for port in plan.ports if port.ids[0] == AMAZON]:
        yield from _check_port(port, period)
    # The count may rise at either end of a link.
    endpoints = [*plan.topology.gpus, *plan.rail_addresses]
    bridges = [bridge for address in endpoints for bridge in facts["pci"][address]["parents"]]
    for address in dict.fromkeys(endpoints + bridges):
        if growth := period.excesses(address, facts["pci"][address].get("aer", {})):
            message = f"Its PCIe link has errors: {period.describe(growth)}."
            yield finding(
                "pcie_errors", address, message, f"Reseat the card and its riser. {_FORGET}", period.severity(growth)
            )


def _check_port(port: Port, period: _Period) -> Iterator[Finding]:
    is_roce = port.link_layer == ETHERNET
    counts = {name: count for name, count in port.counters.items() if is_roce or name not in REORDERING}
    growth = period.excesses(port.name, counts)
    if flaps := {name: growth.pop(name) for name in FLAPS if name in growth}:
        message = f"The link keeps going down: {period.describe(flaps)}."
        yield finding("link_flapping", port.name, message, f"{_CABLE} {_FORGET}")
    if growth:
        remedy = _CABLE if growth.keys() - TRANSPORT.keys() else _LOSS if is_roce else _TIMEOUTS
        if port.ids[0] == AMAZON:
            remedy = "Check the peers and their security group. If it goes on, have the instance replaced."
        message = f"It has errors: {period.describe(growth)}."
        yield finding("link_errors", port.name, message, f"{remedy} {_FORGET}", period.severity(growth))
    elif full := [name for name, top in FULL.items() if port.counters.get(name) == top and not is_roce]:
        message = f"Its counter {listed(full)} is full, so new errors do not show."
        remedy = f"Reset the counters with `perfquery -R -C {port.device} -P {port.number}`."
        yield finding("link_errors", port.name, message, remedy, "warning")
