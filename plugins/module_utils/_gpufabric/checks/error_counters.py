"""Error counters of rails and PCIe links, judged by their growth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..common import listed
from ..counters import FULL, LIMITS, LINK_DOWNED, TRANSPORT, WINDOW_SECONDS
from ..fabric.plan import Plan
from ..fabric.ports import ETHERNET, Port
from ..facts import Facts
from ..findings import Finding, finding
from ..state.readings import AT_BOOT, Reading, stored_readings

_CABLE = "Clean, reseat or replace the cable."
_FORGET = "After the repair, `gpufabric check --forget-errors` starts the count anew."


@dataclass(frozen=True)
class _Period:
    start: Reading
    seconds: float

    def excesses(self, subject: str, counts: dict[str, int]) -> dict[str, int]:
        """The growth of each counter that is at its limit. Over a longer time than the window, more is allowed."""
        windows = max(1, self.seconds / WINDOW_SECONDS)
        growth = {name: self.start.growth(subject, name, count) for name, count in counts.items() if name in LIMITS}
        return {name: grown for name, grown in growth.items() if grown >= LIMITS[name] * windows}

    def describe(self, growth: dict[str, int]) -> str:
        when = "since boot" if self.start is AT_BOOT else f"in the last {self.seconds / 3600:.1f} hours"
        return f"{listed(f'{name} rose by {count}' for name, count in growth.items())} {when}"


def check_errors(facts: Facts, plan: Plan) -> Iterator[Finding]:
    start = next(iter(stored_readings(facts)), AT_BOOT)
    period = _Period(start, (facts.get("uptime") or 0) - start.uptime)
    for port in plan.rails:
        yield from _check_port(port, period)
    # The count may rise at either end of a link.
    endpoints = [*plan.topology.gpus, *plan.rail_addresses]
    bridges = [bridge for address in endpoints for bridge in facts["pci"][address]["parents"]]
    for address in dict.fromkeys(endpoints + bridges):
        if growth := period.excesses(address, facts["pci"][address].get("aer", {})):
            message = f"Its PCIe link has errors: {period.describe(growth)}."
            yield finding("pcie_errors", address, message, f"Reseat the card and its riser. {_FORGET}")


def _check_port(port: Port, period: _Period) -> Iterator[Finding]:
    growth = period.excesses(port.name, port.counters)
    # Without a reading, the link may have flapped once, long ago.
    if LINK_DOWNED in growth and period.start is not AT_BOOT:
        message = f"The link keeps going down: {period.describe({LINK_DOWNED: growth.pop(LINK_DOWNED)})}."
        yield finding("link_flapping", port.name, message, f"{_CABLE} {_FORGET}")
    if growth:
        is_loss = port.link_layer == ETHERNET and growth.keys() <= TRANSPORT.keys()
        remedy = "Packets are lost: check PFC and ECN on the host and the switches." if is_loss else _CABLE
        yield finding("link_errors", port.name, f"It has errors: {period.describe(growth)}.", f"{remedy} {_FORGET}")
    elif full := [name for name, top in FULL.items() if port.counters.get(name) == top and port.link_layer != ETHERNET]:
        message = f"Its counter {listed(full)} is full, so new errors do not show."
        yield finding("link_errors", port.name, message, "Reset the counters with `perfquery -R`.")
