"""The names, addresses and routes of the rails, on RoCE or over IPoIB."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric import nccl_model
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.lookups import is_our_file, text_of
from ....module_utils._gpufabric.network import devices
from ....module_utils._gpufabric.network.layout import Link
from ....module_utils._gpufabric.network.names import rename_commands
from ....module_utils._gpufabric.network.numbering import record_text
from ....module_utils._gpufabric.network.table import address_rows
from ....module_utils._gpufabric.network.wanted import WantedNetwork, describe_missing, wanted_network
from ....module_utils._gpufabric.settings.nccl_keys import HCA
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..network import foreseen
from ..network.backends import BACKENDS, choose_backend
from ..network.bring_up import bring_up, changed_links
from ..network.listed import listed_rails
from ..network.record import NetworkRecord, read_network_record
from ..work.items import Command
from ..work.step import Step

OWNED = tuple(
    row.path for row in managed_files.FILES if row.role == "fabric_network" and row.group != managed_files.RECORDS
)
_FOR_NAMES = [
    row.path for row in (managed_files.NAMING_RULE, managed_files.NAMING_SCRIPT, managed_files.INTERFACE_NAME)
]


def plan(step: Step) -> None:
    host, facts = step.host, step.host.facts
    given, notes = listed_rails(host.settings, host.fetch)
    has_addresses = given is not None or host.settings.fabric_network_scheme
    applied = read_network_record(facts, paths.NETWORK_APPLIED) if has_addresses else NetworkRecord()
    wanted = wanted_network(facts, host.settings, given, applied.links, applied.cards)
    step.notes += notes + wanted.notes
    if not (host.earlier_steps_pending or "ofed" in stale_modules(facts)):  # OFED may bring the cards' driver
        step.errors += [
            f"{describe_missing(link, facts)} Check `lspci`, or correct the list." for link in wanted.missing
        ]
    step.errors += wanted.errors
    if step.errors:
        return
    if wanted.numbered:
        step.write(paths.RAIL_NUMBERS, record_text(wanted.numbered))
    for path, content in wanted.naming.files.items():
        step.write(path, content)
    step.delete_others(_FOR_NAMES)
    changed = [] if wanted.links is None else _configure(step, wanted, wanted.links, applied)
    _rename(step, wanted)
    _foresee(step, wanted, changed)


def _configure(step: Step, wanted: WantedNetwork, links: list[Link], applied: NetworkRecord) -> list[Link]:
    """Return the links that change."""
    host, facts = step.host, step.host.facts
    cards = {name: facts["netdevs"][now]["pci"] for name, now in wanted.present.items()}
    record = NetworkRecord(
        choose_backend(host),
        links,
        {link.interface: cards.get(link.interface, applied.cards.get(link.interface)) for link in links},
    )
    _write(step, record)
    step.addresses = address_rows(wanted, facts, host.settings)
    if host.runs_target_kernel:
        bring_up(step, record, applied, wanted.present)
        for link in links:
            if devices.awaits_lease(link, facts):
                step.notes.append(f"{link.name} has no DHCP lease yet. Check its VLAN and the DHCP server.")
    return changed_links(step, record, applied, wanted.present)


def _rename(step: Step, wanted: WantedNetwork) -> None:
    """Rename the RDMA devices, and those interfaces that get no address here."""
    host, naming = step.host, wanted.naming
    if not host.facts["os"]["contained"]:
        for argv in rename_commands(host.facts, naming.devices, naming.interfaces):
            step.add(Command("rename", "name the rails", argv), disruptive=True)
    if naming.stuck:
        step.reboot = f"other devices have taken the earlier names of {listed(naming.stuck)}"
        step.notes.append(f"A reboot is required, as {step.reboot}.")
    # A job that finds none of the devices in nccl.conf falls back to TCP, so that file must follow in any run.
    path = host.settings.nccl_conf_path
    if wanted.numbered and is_our_file(host.facts, path):
        written = nccl_model.parse_conf(text_of(host.facts, path)).get(HCA)
        step.next_step = "nccl" if make_plan(host.facts, host.settings).hca not in (None, written) else ""


def _foresee(step: Step, wanted: WantedNetwork, changed: list[Link]) -> None:
    naming, settings = wanted.naming, step.host.settings
    interfaces = {now: name for name, now in wanted.present.items() if now != name} | naming.interfaces
    if not (naming.devices or interfaces or changed):
        return
    step.facts_after = foreseen.renamed(step.host.facts, naming.devices, interfaces)
    foreseen.give_addresses(step.facts_after, changed, settings)
    after = make_plan(step.facts_after, settings)
    lost = {rail.location for rail in wanted.numbered if rail.port and rail.is_chosen} - {
        port.location for port in after.rails
    }
    if naming.devices and lost:
        step.errors.append(
            f"With their new names, the ports at {listed(sorted(lost))} would no longer be chosen as rails. Write"
            f" the new names, such as {min(naming.devices.values())}, in nccl_ib_hca and nccl_topology_pairs."
        )
    elif settings.fabric_network_scheme and lost and settings.rdma_fabric_subnets:
        step.errors.append("fabric_network_scheme gives addresses outside rdma_fabric_subnets. Correct one of the two.")


def is_settling(facts: Facts) -> bool:
    """Return whether a rail is not yet as it was told to be. The backends take a moment."""
    links = read_network_record(facts, paths.NETWORK_APPLIED).links
    return any(
        not devices.is_configured(link, facts) or devices.awaits_lease(link, facts)
        for link in links
        if link.interface in facts["netdevs"]
    )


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
