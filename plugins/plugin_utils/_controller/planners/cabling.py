"""What lets a host and its switches name each other."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.common import short_name
from ..install import packages
from ..install.package import Package
from ..work.step import Step

_SERVICE = "gpufabric-node-descriptions"
_UNIT = managed_files.NODE_DESCRIPTIONS_UNIT
_LONGEST_DESCRIPTION = 64


def plan(step: Step) -> None:
    _plan(step, step.host.settings.cabling_node_descriptions is not False and bool(_infiniband_devices(step)))


def plan_on_request(step: Step) -> None:
    """Plan the role within `site`, where a host keeps what it has unless a variable asks for more."""
    asked = step.host.settings.cabling_node_descriptions
    _plan(step, _UNIT.path in step.host.facts["files"] if asked is None else asked)


def _plan(step: Step, describes: bool) -> None:
    facts, settings = step.host.facts, step.host.settings
    started = "started" if facts["os"]["systemd"] else None
    names = [*(["infiniband-diags"] if describes else []), *(["lldpd"] if settings.cabling_lldp else [])]
    if names:
        packages.install_from_distribution(step, "tools", packages.missing(facts, map(Package, names)))
    if describes:
        step.want(_UNIT)
        step.service(_SERVICE, state="restarted" if started and _has_other_descriptions(step) else None)
    elif settings.cabling_node_descriptions is False:
        step.service(_SERVICE, enabled=False)
        step.delete(_UNIT.path)
    if settings.cabling_lldp:
        step.service("lldpd", state=started)


def _infiniband_devices(step: Step) -> list[str]:
    devices = step.host.facts["devices"]
    return [device["name"] for device in devices if any(port["link_layer"] == "InfiniBand" for port in device["ports"])]


def _has_other_descriptions(step: Step) -> bool:
    facts = step.host.facts
    return any(
        description != f"{short_name(facts['hostname'])} {device}"[:_LONGEST_DESCRIPTION]
        for device, description in facts.get("node_descriptions", {}).items()
    )
