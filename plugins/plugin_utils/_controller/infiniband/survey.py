"""A host's InfiniBand ports, and what the inventory and the other hosts say of the whole fabric."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric.partition import FULL_MEMBER
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.fabric.ports import Port
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.hardware import INFINIBAND
from ....module_utils._gpufabric.settings.variables import Settings
from ..work.host import Host, HostGuids, ManagerRecord, Subnet

_DEFAULT_PKEY = 0x7FFF


class Survey(TypedDict):
    guids: HostGuids
    recorded: dict[str, HostGuids]  # on a manager, those of every host at its last run


@dataclass(frozen=True)
class Inventory:
    host: str
    groups: Mapping[str, list[str]]

    def managers(self, settings: Settings) -> list[str]:
        return self.groups.get(settings.subnet_manager_group, [])

    def members(self, settings: Settings) -> dict[int, list[str]]:
        """Return, by each partition's key, its hosts."""
        for partition in settings.subnet_manager_partitions:
            if partition["group"] not in self.groups:
                raise InputError(
                    f"subnet_manager_partitions names the group {partition['group']}, and the inventory has only"
                    f" {listed(self.groups)}."
                )
        return {partition["pkey"]: self.groups[partition["group"]] for partition in settings.subnet_manager_partitions}


def survey(host: Host, inventory: Inventory) -> Survey:
    inventory.members(host.settings)
    is_manager = inventory.host in inventory.managers(host.settings)
    guids: HostGuids = {
        "ports": [port.guid for port in fabric_ports(host.facts, host.settings) if port.guid],
        "managing": [str(port.guid) for port in manager_ports(host.facts, host.settings)] if is_manager else [],
    }
    return {"guids": guids, "recorded": host.stored(paths.MANAGER_RECORD, ManagerRecord).get("hosts", {})}


def subnet_of(settings: Settings, inventory: Inventory, surveys: Mapping[str, Survey]) -> Subnet:
    """Return what a subnet manager must know of the other hosts.

    A host that is down or outside --limit keeps the GUIDs that a manager has recorded.
    """
    known = {name: guids for each in surveys.values() for name, guids in each["recorded"].items()}
    known.update({name: each["guids"] for name, each in surveys.items()})
    managers, members = inventory.managers(settings), inventory.members(settings)
    involved = sorted({*managers, *(name for names in members.values() for name in names)})
    return Subnet(
        position=managers.index(inventory.host),
        members=members,
        hosts={name: known[name] for name in involved if name in known},
        unknown=[name for name in involved if name not in known],
    )


def fabric_ports(facts: Facts, settings: Settings) -> list[Port]:
    """Return every InfiniBand port but the NVSwitches' own, the rails first."""
    plan = make_plan(facts, settings)
    # Only some of a slot's functions carry the marker.
    nvswitch = {port.card for port in plan.ports if port.manages_nvswitch is not False}
    ports = [port for port in plan.ports if port.link_layer == INFINIBAND and port.card not in nvswitch]
    return sorted(ports, key=lambda port: port not in plan.rails)


def manager_ports(facts: Facts, settings: Settings) -> list[Port]:
    ports = [port for port in fabric_ports(facts, settings) if port.guid]
    if not ports:
        raise InputError(
            f"The host has no InfiniBand port for a manager. Take it out of {settings.subnet_manager_group}."
        )
    for name in settings.subnet_manager_ports:
        if not any(port.answers_to(name) for port in ports):
            raise InputError(
                f"subnet_manager_ports names {name}, which is no InfiniBand port of the fabric; those that manage"
                f" NVSwitches are left to nvlsm. The host has {listed(port.name for port in ports)}."
            )
    if settings.subnet_manager_ports:
        return [port for port in ports if any(map(port.answers_to, settings.subnet_manager_ports))]
    # A manager does not move with a link that drops for a moment.
    serving = [port for port in ports if service_of(port) in facts["services"]]
    return (serving or [port for port in ports if port.has_link] or ports)[:1]


def service_of(port: Port) -> str:
    return f"gpufabric-opensm-{str(port.guid).replace(':', '')}"


def table_faults(facts: Facts, settings: Settings, inventory: Inventory) -> Iterator[str]:
    """Yield how each rail that has a link differs from what the managers were told."""
    members = inventory.members(settings)
    wanted = {pkey | FULL_MEMBER for pkey, names in members.items() if inventory.host in names}
    is_manager = inventory.host in inventory.managers(settings)
    managing = [port.name for port in manager_ports(facts, settings)] if is_manager else []
    for port in make_plan(facts, settings).rails:
        if port.link_layer != INFINIBAND or not port.has_link:
            continue
        held = set(port.pkeys) - {0, _DEFAULT_PKEY}
        expected = set(wanted)
        if not members or settings.subnet_manager_default_partition == "full":
            expected.add(_DEFAULT_PKEY | FULL_MEMBER)
        elif port.name in managing:
            held.discard(_DEFAULT_PKEY | FULL_MEMBER)  # the master's own port is always a full member
        if not port.is_active:
            yield f"{port.name} is still {port.state}"
        elif held != expected:
            yield f"{port.name} has the P_Keys {_shown(held)}, not {_shown(expected)}"


def _shown(pkeys: set[int]) -> str:
    return listed(f"0x{pkey:04x}" for pkey in sorted(pkeys)) or "none"
