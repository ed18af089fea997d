"""The addresses and routes of the RoCE rails."""

from __future__ import annotations

import os
from dataclasses import replace
from types import ModuleType

from .. import paths
from ..common import Data, InputError, listed
from ..network import devices, ini, netplan, networkd, networkmanager, rails
from ..network.layout import Link, make_links
from ..network.record import NetworkRecord, read_network_record
from . import state
from .step import Host, Step, marked

_BACKENDS: dict[str, ModuleType] = {"netplan": netplan, "networkd": networkd, "networkmanager": networkmanager}
_SERVICES = {"netplan": "systemd-networkd", "networkd": "systemd-networkd", "networkmanager": "NetworkManager"}
_OWNED = (paths.NETPLAN, paths.ARP_SETTINGS, paths.NETWORKD.format("*"), paths.NETWORKMANAGER.format("*"))
# Answer and ask ARP only as the rail itself, and accept replies that another rail's route would have brought.
_ARP = {"arp_ignore": 1, "arp_announce": 2, "rp_filter": 2}


def plan(step: Step) -> None:
    host, facts = step.host, step.host.facts
    given = _given(step)
    if given is None:
        return
    applied = read_network_record(facts, paths.NETWORK_APPLIED)
    links = make_links(given, host.settings, applied.links)
    present = _locate(step, links, applied)
    if step.errors:
        return
    cards = {name: facts["netdevs"][now].get("pci") for name, now in present.items()}
    record = NetworkRecord(
        _backend(host),
        links,
        {link.interface: cards.get(link.interface, applied.cards.get(link.interface)) for link in links},
    )
    _write(step, record)
    if host.runs_target_kernel:
        _apply(step, record, applied, present)
        for link in (link for link in links if devices.awaits_lease(link, facts)):
            step.notes.append(f"{link.name} has no DHCP lease yet. Check its VLAN and the DHCP server.")


def is_settling(facts: Data) -> bool:
    """The backends configure an interface a moment after they are told to."""
    links = read_network_record(facts, paths.NETWORK_APPLIED).links
    return any(
        not devices.is_configured(link, facts) or devices.awaits_lease(link, facts)
        for link in links
        if link.interface in facts["netdevs"]
    )


def _given(step: Step) -> tuple[Data, ...] | None:
    settings = step.host.settings
    if settings.fabric_network_file:
        source = os.path.abspath(os.path.expanduser(settings.fabric_network_file))
        try:
            with open(source, encoding="utf-8", errors="replace") as file:
                text = file.read()
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}. Correct fabric_network_file.") from error
    elif settings.fabric_network_url and step.host.lookup:
        source = settings.fabric_network_url
        text = step.host.lookup({"fetch": source})["content"]
    else:
        if settings.fabric_network_url:
            step.notes.append(f"The rails are fetched from {settings.fabric_network_url} when site runs.")
        return settings.fabric_network_rails
    given = rails.from_json(text, settings.fabric_network_fields, source)
    step.errors += rails.problems(given, settings.fabric_network_layout, settings.fabric_network_routes)
    return given


def _backend(host: Host) -> str:
    if host.settings.fabric_network_backend != "auto":
        return host.settings.fabric_network_backend
    services = host.facts["services"]
    in_use = [name for name in ("networkd", "networkmanager") if any(services.get(_SERVICES[name], {}).values())]
    if host.facts.get("netplan") and in_use != ["networkmanager"]:
        return "netplan"
    if len(in_use) != 1:
        raise InputError(
            f"{'Both' if in_use else 'Neither of'} systemd-networkd and NetworkManager run here."
            f" Set fabric_network_backend to one of {listed(_BACKENDS)}."
        )
    return in_use[0]


def _locate(step: Step, links: list[Link], applied: NetworkRecord) -> dict[str, str]:
    """By rail, its interface's present name."""
    facts, present = step.host.facts, {}
    for link in links:
        name = devices.find(link, facts)
        if name:
            present[link.interface] = name
        elif devices.is_lent(link.pci or applied.cards.get(link.interface), facts):
            step.notes.append(f"{link.interface} is lent to a pod. It gets its configuration when it comes back.")
        elif not (step.host.ahead or "ofed" in state.reboot_causes(facts)):  # OFED may yet bring the card
            step.errors.append(
                f"The rail {link.interface} is missing: no interface matches {link.mac or link.pci or 'that name'}."
                f" The host has {listed(facts['netdevs']) or 'none'}. Check `lspci`, or correct the list."
            )
    lifelines = devices.lifelines(facts)
    leaving = [link.interface for link in applied.links if link.interface not in {link.interface for link in links}]
    for name in lifelines.keys() & {*present.values(), *leaving}:
        step.errors.append(f"{name} carries {lifelines[name]}, so it is not touched. Reach the host another way.")
    for wanted, name in present.items():
        netdev = facts["netdevs"][name]
        if wanted != name and wanted in facts["netdevs"] and wanted not in present.values():
            step.errors.append(f"{name} cannot be named {wanted}, as another interface is. Choose another name.")
        if list(present.values()).count(name) > 1:
            step.errors.append(f"More than one rail means the interface {name}. Correct their mac or pci.")
        if len(netdev["mac"] or "") > len("00:00:00:00:00:00"):
            step.errors.append(f"{name} is InfiniBand, where NCCL needs no address. Take it out of the list.")
        if netdev["master"] and facts["netdevs"].get(netdev["master"], {}).get("kind") != "vrf":
            step.errors.append(f"{name} is a member of {netdev['master']}, so it cannot have an address of its own.")
    return present


def _write(step: Step, record: NetworkRecord) -> None:
    backend, service = _BACKENDS[str(record.backend)], _SERVICES[str(record.backend)]
    if service not in step.host.facts["services"]:
        raise InputError(f"{service} is not installed. Install it, or correct fabric_network_backend.")
    for path, lines in backend.files(record.links).items():
        step.write(path, marked(*lines), mode=backend.MODE)
    for link in (link for link in record.links if link.mac or link.pci):
        match = {"MACAddress": link.mac, "Path": link.pci and f"*pci-{link.pci}", "Type": "!vlan bond bridge vrf"}
        naming = ini.lines(("Match", match), ("Link", {"Name": link.interface}))
        step.configure(paths.NETWORKD.format(f"{link.interface}.link"), *naming)
    arp = [
        f"net/ipv4/conf/{link.name}/{key} = {value}"
        for link in record.links
        if link.source and not link.is_ipv6
        for key, value in _ARP.items()
    ]
    if arp:
        step.configure(paths.ARP_SETTINGS, *arp)
    step.delete_others(_OWNED)
    step.write(paths.NETWORK_RECORD, record.to_text())
    # netplan starts systemd-networkd at boot by itself.
    if record.links and not (record.backend == "netplan" and step.host.facts["services"][service]["active"]):
        step.service(service, state="started" if step.host.runs_target_kernel else None)


def _apply(step: Step, record: NetworkRecord, applied: NetworkRecord, present: dict[str, str]) -> None:
    facts = step.host.facts

    def same(links: list[Link], link: Link) -> bool:
        return record.backend == applied.backend and any(replace(other, plane=link.plane) == link for other in links)

    gone = [link for link in applied.links if not same(record.links, link)]
    changed = [
        link
        for link in record.links
        if link.interface in present and not (same(applied.links, link) and devices.is_configured(link, facts))
    ]
    renames = {now: wanted for wanted, now in present.items() if now != wanted}
    if gone or changed or renames:
        step.disruptive = True
        for name in dict.fromkeys(filter(None, (applied.backend, record.backend))):
            for argv in _BACKENDS[name].RELOAD:
                step.run("have the files read", *argv)
        for argv in (argv for link in gone for argv in _teardown(link)):
            step.run("take down what is no longer wanted", *argv, may_fail=True)
        _rename(step, renames)
        backend = _BACKENDS[str(record.backend)]
        # A rail with no carrier cannot come up. The next look at the host judges the others.
        for argv in backend.bring_up(changed):
            step.run("bring the rails up", *argv, may_fail=True)
        if paths.ARP_SETTINGS in step.files:
            step.run("set ARP", "sysctl", "--ignore", f"--load={paths.ARP_SETTINGS}")
    if step.disruptive or record != applied:
        step.run(
            f"finish {listed(link.name for link in changed) or 'up'}", "cp", paths.NETWORK_RECORD, paths.NETWORK_APPLIED
        )


def _teardown(link: Link) -> list[list[str]]:
    """A backend leaves behind what it no longer has a file for."""
    ip = ["ip", "-6" if link.is_ipv6 else "-4"]
    return [
        *([[*ip, "rule", "delete", "from", link.source, "table", str(link.table)]] if link.source else []),
        *(["ip", "link", "delete", "dev", name] for name in (link.vlan and link.name, link.vrf) if name),
        *([] if link.vlan else [["ip", "address", "flush", "dev", link.name, "scope", "global"]]),
        ["ip", "link", "set", "dev", link.interface, "down"],
    ]


def _rename(step: Step, renames: dict[str, str]) -> None:
    """By way of spare names, as two rails may be trading theirs."""
    for number, now in enumerate(renames):
        step.run(f"free the name {now}", "ip", "link", "set", "dev", now, "down")
        step.run(f"free the name {now}", "ip", "link", "set", "dev", now, "name", f"gpufabric{number}")
    for number, wanted in enumerate(renames.values()):
        step.run(f"name {wanted}", "ip", "link", "set", "dev", f"gpufabric{number}", "name", wanted)
