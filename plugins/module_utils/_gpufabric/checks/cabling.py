"""What one host can say of its cables. Whether they are right shows only across hosts."""

from __future__ import annotations

from collections.abc import Iterator

from ..fabric.plan import FabricPlan, make_plan
from ..fabric.ports import Port
from ..fabric.qos import physical_interfaces
from ..facts import Facts, Neighbour
from ..findings import Finding, finding
from ..hardware import INFINIBAND
from ..settings.variables import Settings


def neighbour_of(port: Port, facts: Facts) -> Neighbour | None:
    """Return the switch port that a rail is cabled to, or None for a bond, which has several."""
    ends = [port.name] if port.link_layer == INFINIBAND else physical_interfaces(port, facts)
    return facts.get("neighbours", {}).get(ends[0]) if len(ends) == 1 else None


def awaits_lldp(facts: Facts, settings: Settings) -> bool:
    rails = [port for port in make_plan(facts, settings).rails if port.link_layer != INFINIBAND and not port.bonded]
    return any(port.has_link and not neighbour_of(port, facts) for port in rails)


def unchecked(facts: Facts, plan: FabricPlan) -> Iterator[str]:
    linked = [port for port in plan.rails if port.has_link]
    if not all(neighbour_of(port, facts) for port in linked):
        yield "cabling"
    if any(port.link_layer == INFINIBAND and port.name not in facts.get("subnet_managers", {}) for port in linked):
        yield "the subnet manager"


def check_map(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    for name in plan.settings.cabling_map if plan.rails else ():
        ports = [port for port in plan.rails if port.answers_to(name)]
        if not ports:
            message = "cabling_map names it, and it is no rail of this host."
            yield finding("unreadable", name, message, "Correct cabling_map.")
        elif any(port.has_link and not neighbour_of(port, facts) for port in ports):
            message = "This rail does not report its switch, so it is not compared with cabling_map."
            yield finding("unreadable", name, message, "Install infiniband-diags, or on RoCE set cabling_lldp=true.")
