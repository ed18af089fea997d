"""The error counters before and after the traffic. A new cluster gets less allowance than one in service."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.counters import FLAPS, LIMITS, REORDERING
from ....module_utils._gpufabric.fabric.plan import FabricPlan
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.findings import Finding, finding
from ....module_utils._gpufabric.hardware import ETHERNET

_UNCORRECTED = "the count of errors that FEC could not correct"
_NEVER = {*FLAPS, _UNCORRECTED, "nonfatal", "link_error_recovery"}


class Counters(TypedDict):
    boot: str | None
    counts: dict[str, dict[str, int]]  # by rail or PCI address, and then by name


def read_counters(facts: Facts, plan: FabricPlan) -> Counters:
    links = facts["inspection"]["links"] if "inspection" in facts else {}
    counts = {address: dict(function["aer"]) for address, function in facts["pci"].items() if "aer" in function}
    for port in plan.rails:
        own = {name: n for name, n in port.counters.items() if port.link_layer == ETHERNET or name not in REORDERING}
        uncorrected = links[port.name]["uncorrected"] if port.name in links else None
        counts[port.name] = own if uncorrected is None else {**own, _UNCORRECTED: int(uncorrected)}
    return {"boot": facts["boot"]["id"], "counts": counts}


def growth(before: Counters, after: Counters) -> Iterator[Finding]:
    if before["boot"] != after["boot"]:
        remedy = "Read `journalctl -b -1` and the BMC's event log."
        yield finding("soak_failed", "host", "The host rebooted while it was being tested.", remedy)
        return
    for subject, counts in after["counts"].items():
        earlier = before["counts"].get(subject)
        # A PCIe counter is listed only once it is above zero. A rail's counter that was not read has no growth.
        is_pci = "." in subject and subject.count(":") == 2
        grown = {name: count - (earlier or {}).get(name, 0 if is_pci else count) for name, count in counts.items()}
        if excess := [f"{name} rose by {count}" for name, count in grown.items() if count >= _limit(name)]:
            remedy = "Reseat the card and its riser." if is_pci else "Clean, reseat or replace the cable."
            yield finding("soak_failed", subject, f"Under load, {listed(excess)}.", remedy)


def _limit(counter: str) -> int:
    return 1 if counter in _NEVER else min(limit.growth for limit in LIMITS[counter])
