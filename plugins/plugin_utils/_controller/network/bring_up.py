"""The commands that take the live interfaces from the rails as last applied to the rails as written."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.network import devices
from ....module_utils._gpufabric.network.layout import Link
from ..work.items import Command
from ..work.step import Step
from .backends import BACKENDS
from .record import NetworkRecord


def bring_up(step: Step, record: NetworkRecord, applied: NetworkRecord, present: dict[str, str]) -> None:
    """`present` gives the present name of each rail's interface."""

    def is_among(link: Link, links: list[Link]) -> bool:
        # The plane is only a label.
        return record.backend == applied.backend and any(replace(other, plane=link.plane) == link for other in links)

    def is_in_force(link: Link) -> bool:
        return is_among(link, applied.links) and devices.is_configured(link, step.host.facts)

    gone = [link for link in applied.links if not is_among(link, record.links)]
    changed = [link for link in record.links if link.interface in present and not is_in_force(link)]
    renames = {now: wanted for wanted, now in present.items() if now != wanted}
    if gone or changed or renames:
        for backend in dict.fromkeys([applied.backend or record.backend, record.backend]):
            for argv in BACKENDS[str(backend)].reload_commands:
                _run(step, "have the files read", argv)
        for link in gone:
            for argv in _teardown(link):
                _run(step, "take down what is no longer wanted", argv, may_fail=True)
        _rename(step, renames)
        # A rail with no carrier cannot come up. The next look at the host judges the others.
        for argv in BACKENDS[str(record.backend)].bring_up(changed):
            _run(step, "bring the rails up", argv, may_fail=True)
        if managed_files.ARP_SETTINGS.path in step.files:
            _run(step, "set ARP", ["sysctl", "--ignore", f"--load={managed_files.ARP_SETTINGS.path}"])
    if step.disruptive or record != applied:
        names = listed(link.name for link in changed)
        step.mark_applied(f"finish {names or 'up'}", paths.NETWORK_RECORD, paths.NETWORK_APPLIED)


def _run(step: Step, why: str, argv: list[str], may_fail: bool = False) -> None:
    step.add(Command("reconfigure", why, argv, may_fail=may_fail), disruptive=True)


def _teardown(link: Link) -> list[list[str]]:
    """The commands that remove a rail. A backend leaves behind what it no longer has a file for."""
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


def _rename(step: Step, renames: dict[str, str]) -> None:
    # By way of spare names, as two rails may be trading theirs.
    for number, now in enumerate(renames):
        _run(step, f"free the name {now}", ["ip", "link", "set", "dev", now, "down"])
        _run(step, f"free the name {now}", ["ip", "link", "set", "dev", now, "name", f"gpufabric{number}"])
    for number, wanted in enumerate(renames.values()):
        _run(step, f"name {wanted}", ["ip", "link", "set", "dev", f"gpufabric{number}", "name", wanted])
