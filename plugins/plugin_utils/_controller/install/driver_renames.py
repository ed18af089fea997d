"""From branch 590 on, NVIDIA's packages for Ubuntu no longer have the branch in their names."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.facts import Facts
from ..work.items import Packages
from ..work.step import Step
from . import packages
from .platform import package_manager
from .record import InstallRecord


def former_members(facts: Facts, stored: InstallRecord, members: list[str]) -> list[str]:
    """Return the installed packages of an earlier version of the driver that the wanted version does not have."""
    earlier = {*stored.get("members", []), *stored.get("former_members", [])}
    return sorted(earlier.intersection(packages.on_disk(facts)).difference(members)) if members else []


def successors(former: list[str], members: list[str]) -> list[str]:
    """Return the members that are those packages under another name."""
    wanted = set(map(_without_branch, former))
    return [name for name in members if _without_branch(name) in wanted]


def removal(step: Step, former: list[str]) -> Packages | None:
    """Return the removal of the driver's packages that have been renamed.

    Left on the host, the former members would have no lock, and their libraries would not match the driver.
    """
    host = step.host
    if not former or host.resolve_removal is None:
        return None
    manager = package_manager(host.facts)
    outcome = host.resolve_removal({"manager": manager, "names": former, "unless_needed": [], "spared": []})
    if cause := outcome["error"] or (outcome["dependents"] and f"{listed(outcome['dependents'])} needs them"):
        step.notes.append(f"{listed(former)} of the earlier driver could not be removed: {cause}.")
        return None
    return Packages(
        "former_members", manager, "absent", former, remnants=packages.remnants(host.facts, former.__contains__)
    )


def _without_branch(name: str) -> str:
    return re.sub(r"-[0-9]{3}\b", "", name)
