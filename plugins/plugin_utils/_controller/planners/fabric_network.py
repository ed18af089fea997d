"""The addresses and routes of the rails, on RoCE or over IPoIB."""

from __future__ import annotations

import os
from dataclasses import replace

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import from_json, read_file
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.lookups import is_vrf
from ....module_utils._gpufabric.network import devices
from ....module_utils._gpufabric.network.layout import IPOIB_MTU, Link, make_links
from ....module_utils._gpufabric.settings import rails
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..network.backends import BACKENDS, choose_backend
from ..network.bring_up import bring_up
from ..network.record import NetworkRecord, read_network_record
from ..work.step import Step

OWNED = tuple(
    row.path for row in managed_files.FILES if row.role == "fabric_network" and row.group != managed_files.RECORDS
)


def plan(step: Step) -> None:
    host, facts = step.host, step.host.facts
    given = _given(step)
    if given is None:
        return
    applied = read_network_record(facts, paths.NETWORK_APPLIED)
    links = make_links(given, host.settings, applied.links)
    present = _locate(step, links, applied)
    links = [
        _as_ipoib(step, link, rail) if _is_ipoib(link, present, applied, facts) else link
        for link, rail in zip(links, given)
    ]
    if step.errors:
        return
    cards = {name: facts["netdevs"][now]["pci"] for name, now in present.items()}
    record = NetworkRecord(
        choose_backend(host),
        links,
        {link.interface: cards.get(link.interface, applied.cards.get(link.interface)) for link in links},
    )
    _write(step, record)
    if host.runs_target_kernel:
        bring_up(step, record, applied, present)
        for link in links:
            if devices.awaits_lease(link, facts):
                step.notes.append(f"{link.name} has no DHCP lease yet. Check its VLAN and the DHCP server.")


def is_settling(facts: Facts) -> bool:
    """Whether a rail is not yet as it was told to be. The backends take a moment."""
    links = read_network_record(facts, paths.NETWORK_APPLIED).links
    return any(
        not devices.is_configured(link, facts) or devices.awaits_lease(link, facts)
        for link in links
        if link.interface in facts["netdevs"]
    )


def _given(step: Step) -> tuple[rails.Rail, ...] | None:
    settings = step.host.settings
    if settings.fabric_network_file:
        source = os.path.abspath(os.path.expanduser(settings.fabric_network_file))
        try:
            document = from_json(read_file(source), source)
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}. Correct fabric_network_file.") from error
    elif settings.fabric_network_url and step.host.fetch:
        source = settings.fabric_network_url
        document = from_json(step.host.fetch(source), source)
    else:
        if settings.fabric_network_url:
            step.notes.append(f"The rails are fetched from {settings.fabric_network_url} when site runs.")
        return settings.fabric_network_rails
    given = rails.from_document(document, settings.fabric_network_fields, source)
    if unmatched := rails.unmatched_fields(document, settings.fabric_network_fields):
        step.notes.append(f"No rail in {source} has {listed(unmatched)}. Check fabric_network_fields.")
    step.errors += rails.problems(given, settings.fabric_network_layout, settings.fabric_network_routes)
    return given


def _locate(step: Step, links: list[Link], applied: NetworkRecord) -> dict[str, str]:
    """By rail, its interface's present name."""
    facts, present = step.host.facts, {}
    ofed_may_bring_cards = step.host.earlier_steps_pending or "ofed" in stale_modules(facts)
    for link in links:
        name = devices.find(link, facts)
        if name:
            present[link.interface] = name
        elif devices.is_lent(link.pci or applied.cards.get(link.interface), facts):
            step.notes.append(f"{link.interface} is lent to a pod. It gets its configuration when it comes back.")
        elif not ofed_may_bring_cards:
            step.errors.append(
                f"The rail {link.interface} is missing: no interface matches {link.mac or link.pci or 'that name'}."
                f" The host has {listed(facts['netdevs']) or 'none'}. Check `lspci`, or correct the list."
            )
    protected = devices.protected_interfaces(facts)
    leaving = [link.interface for link in applied.links if link.interface not in {link.interface for link in links}]
    for name in protected.keys() & {*present.values(), *leaving}:
        step.errors.append(f"{name} carries {protected[name]}, so it is not touched. Reach the host another way.")
    for wanted, name in present.items():
        netdev = facts["netdevs"][name]
        if wanted != name and wanted in facts["netdevs"] and wanted not in present.values():
            step.errors.append(f"{name} cannot be named {wanted}, as another interface is. Choose another name.")
        if list(present.values()).count(name) > 1:
            step.errors.append(f"More than one rail means the interface {name}. Correct their mac or pci.")
        if netdev["master"] and not is_vrf(facts, netdev["master"]):
            step.errors.append(f"{name} is a member of {netdev['master']}, so it cannot have an address of its own.")
    return present


def _is_ipoib(link: Link, present: dict[str, str], applied: NetworkRecord, facts: Facts) -> bool:
    if link.interface not in present:
        return any(other.is_infiniband for other in applied.links if other.interface == link.interface)
    return len(facts["netdevs"][present[link.interface]]["mac"] or "") > len("00:00:00:00:00:00")


def _as_ipoib(step: Step, link: Link, rail: rails.Rail) -> Link:
    if link.vlan:
        step.errors.append(f"{link.interface} is InfiniBand, which has partitions and no VLANs. Take its vlan out.")
    return replace(link, is_infiniband=True, mtu=rail.get("mtu", IPOIB_MTU))


def _write(step: Step, record: NetworkRecord) -> None:
    backend, services = BACKENDS[str(record.backend)], step.host.facts["services"]
    if backend.service not in services:
        raise InputError(f"{backend.service} is not installed. Install it, or correct fabric_network_backend.")
    backend.write(step, record.links)
    for link in record.links:
        if link.mac or link.pci:
            step.want(managed_files.NETWORKD.named(f"{link.interface}.link", "rail.link.j2"), link.variables())
    with_own_table = [link.name for link in record.links if link.source and not link.is_ipv6]
    if with_own_table:
        step.want(managed_files.ARP_SETTINGS, {"interfaces": with_own_table})
    step.delete_others(OWNED)
    step.write(paths.NETWORK_RECORD, record.to_text())
    netplan_starts_it = record.backend == "netplan" and services[backend.service]["active"]
    if record.links and not netplan_starts_it:
        step.service(backend.service, state="started" if step.host.runs_target_kernel else None)
