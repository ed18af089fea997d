"""The commands that take the live interfaces from the rails as last applied to the rails as written."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.network import devices
from ....module_utils._gpufabric.network.layout import Link
from ....module_utils._gpufabric.network.names import rename_commands
from ..work.items import Command
from ..work.step import Step
from .backends import BACKENDS
from .record import NetworkRecord


def changed_links(step: Step, record: NetworkRecord, applied: NetworkRecord, present: dict[str, str]) -> list[Link]:
    """Return the links that are not in force yet. `present` gives the present name of each rail's interface."""

    def is_in_force(link: Link) -> bool:
        is_applied = record.backend == applied.backend and _is_among(link, applied.links)
        return is_applied and devices.is_configured(link, step.host.facts)

    return [link for link in record.links if link.interface in present and not is_in_force(link)]


def _is_among(link: Link, links: list[Link]) -> bool:
    return any(replace(other, plane=link.plane) == link for other in links)  # the plane is only a label


def bring_up(step: Step, record: NetworkRecord, applied: NetworkRecord, present: dict[str, str]) -> None:
    gone = [link for link in applied.links if record.backend != applied.backend or not _is_among(link, record.links)]
    changed = changed_links(step, record, applied, present)
    renames = {now: wanted for wanted, now in present.items() if now != wanted}
    if gone or changed or renames:
        for backend in dict.fromkeys([applied.backend or record.backend, record.backend]):
            for argv in BACKENDS[str(backend)].reload_commands:
                _run(step, "have the files read", argv)
        for link in gone:
            for argv in _teardown(link):
                _run(step, "take down what is no longer wanted", argv, may_fail=True)
        for argv in rename_commands(step.host.facts, {}, renames):
            _run(step, "name the interfaces", argv)
        # A rail with no carrier cannot come up. The next reading of the host judges the others.
        for argv in BACKENDS[str(record.backend)].bring_up(changed):
            _run(step, "bring the rails up", argv, may_fail=True)
        if managed_files.ARP_SETTINGS.path in step.files:
            _run(step, "set ARP", ["sysctl", "--ignore", f"--load={managed_files.ARP_SETTINGS.path}"])
    if gone or changed or renames or record != applied:
        names = listed(link.name for link in changed)
        step.mark_applied(f"finish {names or 'up'}", paths.NETWORK_RECORD, paths.NETWORK_APPLIED)


def _run(step: Step, why: str, argv: list[str], may_fail: bool = False) -> None:
    step.add(Command("reconfigure", why, argv, may_fail=may_fail), disruptive=True)


def _teardown(link: Link) -> list[list[str]]:
    """Return the commands that remove a rail. A backend leaves behind what it no longer has a file for."""
    commands = []
    if link.source:
        family = "-6" if link.is_ipv6 else "-4"
        commands.append(["ip", family, "rule", "delete", "from", link.source, "table", str(link.table)])
    if link.vlan:
        commands.append(["ip", "link", "delete", "dev", link.name])
    if link.vrf:
        commands.append(["ip", "link", "delete", "dev", link.vrf])
    if not link.vlan:
        commands.append(["ip", "address", "flush", "dev", link.name, "scope", "global"])
    return [*commands, ["ip", "link", "set", "dev", link.interface, "down"]]
