"""Links that are up and bad: their bit errors, and the readings of their modules."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import FabricPlan
from ..facts import Facts, LinkHealth, ModuleReading
from ..findings import Finding, finding
from ..link_tools import RX_POWER

_WORST_EFFECTIVE_BER = 1e-12  # Ethernet's and InfiniBand's standards allow no more
# A healthy link has millions of raw errors, so a rail stands out only if its rate is both high and far from its peers'.
_NOTABLE_RAW_BER, _RAW_BER_FACTOR = 1e-6, 1000
_WEAKER_DB = 4
_FEWEST_PEERS = 2
_CLEAN = "Clean and reseat both ends of the cable."


def check_optics(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    """Report faulty modules and marginal links.

    A port that is down has a finding of its own.
    """
    known = facts["inspection"]["links"] if "inspection" in facts else {}
    links = {port.name: known[port.name] for port in plan.rails if port.is_active and port.name in known}
    for name, link in links.items():
        remedy = f"{_CLEAN} If that does not help, replace {_module_name(link)}."
        if faults := [
            *(f"it reports {flag}" for flag in link["faults"]),
            *filter(None, map(_excess, link["readings"])),
        ]:
            yield finding("module_fault", name, f"Its module is not healthy: {listed(faults)}.", remedy)
            continue
        if link["uncorrected"] and (link["effective_ber"] or 0) > _WORST_EFFECTIVE_BER:
            count, rate = link["uncorrected"], link["effective_ber"]
            message = f"FEC could not correct {count:.0f} errors, which is a bit error rate of {rate:.0e}."
            yield finding("link_marginal", name, message, remedy)
        if link["advice"]:
            yield finding("link_marginal", name, f"The card's firmware says: {link['advice']}", remedy)
        peers = [other for each, other in links.items() if each != name and _part(other) == _part(link)]
        for message in _against_peers(link, peers):
            yield finding("link_marginal", name, message, remedy)


def unchecked(facts: Facts, plan: FabricPlan) -> Iterator[str]:
    if not plan.settings.verify_links:
        return
    if "inspection" not in facts:
        yield "bit errors and optical modules"
        return
    links, unread = facts["inspection"]["links"], facts["inspection"]["unread_links"]
    by_cause: dict[str, list[str]] = {}
    for port in plan.rails:
        if port.name not in links:
            by_cause.setdefault(unread.get(port.name, "a virtual function cannot read its link"), []).append(port.name)
        elif links[port.name]["uncorrected"] is None and port.is_active:
            by_cause.setdefault("the tool shows no count of FEC errors", []).append(port.name)
    yield from (f"the link of {' and '.join(names)} ({cause})" for cause, names in by_cause.items())


def _excess(reading: ModuleReading) -> str | None:
    low, high = reading["low"], reading["high"]
    if low is None or high is None or low >= high:  # a module without limits shows zeros
        return None
    outside = [value for value in reading["values"] if not low <= value <= high]
    if not outside:
        return None
    return f"its {reading['name']} is {outside[0]:g} {reading['unit']}, outside its own limits of {low:g} to {high:g}"


def _against_peers(link: LinkHealth, peers: list[LinkHealth]) -> Iterator[str]:
    """Yield how a link's signal is worse than that of its peers.

    The peers are the host's other rails with the same model of module.
    """
    rates = [peer["raw_ber"] for peer in peers if peer["raw_ber"] is not None]
    if len(rates) >= _FEWEST_PEERS and (own := link["raw_ber"]) is not None:
        usual = statistics.median(rates)
        if own > max(_NOTABLE_RAW_BER, _RAW_BER_FACTOR * usual):
            yield f"Its raw bit error rate is {own:.0e}, and that of the host's other rails is {usual:.0e}."
    powers = [power for power in map(_weakest_light, peers) if power is not None]
    if len(powers) >= _FEWEST_PEERS and (light := _weakest_light(link)) is not None:
        usual = statistics.median(powers)
        if light < usual - _WEAKER_DB:
            yield f"Its weakest lane receives {light:g} dBm, and those of the host's other rails receive {usual:g}."


def _weakest_light(link: LinkHealth) -> float | None:
    return next((min(reading["values"]) for reading in link["readings"] if reading["name"] == RX_POWER), None)


def _part(link: LinkHealth) -> str | None:
    return link["module"]["part_number"] if link["module"] else None


def _module_name(link: LinkHealth) -> str:
    module = link["module"]
    if not module:
        return "the cable"
    name = " ".join(filter(None, (module["vendor"], module["part_number"])))
    return f"the module {name}, serial number {module['serial'] or 'unknown'}"
