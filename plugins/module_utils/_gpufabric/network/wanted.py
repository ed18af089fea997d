"""The rails as the variables want them: numbered, named and addressed, each with the interface that it is now."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..common import listed
from ..facts import Facts
from ..lookups import is_vrf
from ..settings import rails
from ..settings.scheme import Scheme, rail_of
from ..settings.variables import Settings
from . import devices
from .layout import IPOIB_MTU, Link, make_links
from .names import Naming, interface_name, plan_names
from .numbering import NumberedRail, numbered_rails

Listed = tuple[rails.Rail, ...]


@dataclass
class WantedNetwork:
    numbered: list[NumberedRail]
    links: list[Link] | None = None  # None if the addresses are left alone
    present: dict[str, str] = field(default_factory=dict)  # by a link's interface, the name that it has now
    missing: list[Link] = field(default_factory=list)  # listed rails that the host does not have
    naming: Naming = field(default_factory=Naming)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def wanted_network(
    facts: Facts,
    settings: Settings,
    listed_rails: Listed | None,
    earlier: Sequence[Link] = (),
    cards: Mapping[str, str | None] | None = None,
) -> WantedNetwork:
    """Return the network configuration that the host should have.

    `earlier` are the links as last applied, and `cards` the PCI addresses at which their interfaces were seen.
    """
    wanted = WantedNetwork(numbered_rails(facts, settings))
    given = None
    if settings.fabric_network_scheme:
        given = _by_scheme(wanted, settings.fabric_network_scheme, facts, settings)
    elif listed_rails is not None:
        given = tuple(_with_rail_name(rail, wanted.numbered, facts, settings) for rail in listed_rails)
    if given is not None:
        wanted.errors += rails.problems(given, settings.fabric_network_layout, settings.fabric_network_routes)
        links = make_links(given, settings, list(earlier))
        _locate(wanted, links, facts, settings, cards or {})
        _require_changeable(wanted, links, facts, earlier)
        wanted.links = [
            _as_ipoib(wanted, link, rail) if _is_ipoib(link, wanted.present, earlier, facts) else link
            for link, rail in zip(links, given)
        ]
    wanted.naming = plan_names(wanted.numbered, facts, settings, wanted.present.values())
    wanted.errors += wanted.naming.errors
    wanted.notes += wanted.naming.notes
    return wanted


def addresses_by_scheme(settings: Settings, count: int) -> list[str]:
    """Return the addresses of a host with that many rails, without their prefix lengths. Raises InputError."""
    scheme, host = settings.fabric_network_scheme, settings.fabric_network_host_number
    return [rail_of(scheme, host, number, "")["address"].partition("/")[0] for number in range(count)] if scheme else []


def likely_rail_count(facts: Facts, settings: Settings) -> int:
    """Estimate the number of rails of a host whose ports cannot be seen until the RDMA stack is installed."""
    return settings.rdma_expected_rails or len(facts["gpus"]) or 1


def _by_scheme(wanted: WantedNetwork, scheme: Scheme, facts: Facts, settings: Settings) -> Listed | None:
    if not wanted.numbered:
        addresses_by_scheme(settings, likely_rail_count(facts, settings))  # so that a bad scheme stops the install
        wanted.notes.append("No rail was found yet. Each gets its address from fabric_network_scheme once it is.")
        return None
    given = []
    for rail in wanted.numbered:
        if rail.number is None or not rail.is_chosen:
            continue
        name = interface_name(rail, settings)
        if name is None or (rail.port and not rail.interface and not rail.first_interface):
            wanted.errors.append(
                f"{rail.first_device} has no interface to take an address. On InfiniBand, load ib_ipoib."
            )
            continue
        given.append(rail_of(scheme, settings.fabric_network_host_number, rail.number, name))
        if rail.pci:
            given[-1]["pci"] = rail.pci
    return tuple(given)


def _with_rail_name(entry: rails.Rail, numbered: list[NumberedRail], facts: Facts, settings: Settings) -> rails.Rail:
    """Return a listed rail under the name that rdma_rail_names gives it.

    A list can name a rail as it is called before or after rdma_rail_names, and means the same card either way.
    """

    def mac_of(rail: NumberedRail) -> str | None:
        return facts["netdevs"][rail.interface]["mac"] if rail.interface else None

    known = [rail for rail in numbered if rail.pci and rail.number is not None]
    if "mac" in entry or "pci" in entry:
        matches = [rail for rail in known if entry.get("pci", rail.pci) == rail.pci]
        matches = [rail for rail in matches if entry.get("mac", mac_of(rail)) == mac_of(rail)]
    else:
        matches = [rail for rail in known if entry["interface"] == f"rail{rail.number}" and settings.rdma_rail_names]
        matches += [rail for rail in known if entry["interface"] == rail.interface]
        matches += [rail for rail in known if entry["interface"] == rail.first_interface]
    if not matches:
        return entry
    resolved = entry.copy()
    if "mac" not in entry:
        resolved["pci"] = matches[0].location
    if settings.rdma_rail_names:
        resolved["interface"] = f"rail{matches[0].number}"
    return resolved


def _locate(
    wanted: WantedNetwork, links: list[Link], facts: Facts, settings: Settings, cards: Mapping[str, str | None]
) -> None:
    for link in links:
        if name := devices.find(link, facts):
            wanted.present[link.interface] = name
        elif devices.is_lent(link.pci or cards.get(link.interface), facts):
            wanted.notes.append(f"{link.interface} is lent to a pod. It gets its configuration when it comes back.")
        elif settings.fabric_network_scheme:
            wanted.notes.append(f"The card of {link.interface} is missing. It keeps its number and its address.")
        else:
            wanted.missing.append(link)


def _require_changeable(wanted: WantedNetwork, links: list[Link], facts: Facts, earlier: Sequence[Link]) -> None:
    present, protected = wanted.present, devices.protected_interfaces(facts)
    leaving = [link.interface for link in earlier if link.interface not in {link.interface for link in links}]
    for name in protected.keys() & {*present.values(), *leaving}:
        wanted.errors.append(f"{name} carries {protected[name]}, so it is not touched. Reach the host another way.")
    for new_name, name in present.items():
        netdev = facts["netdevs"][name]
        if new_name != name and new_name in facts["netdevs"] and new_name not in present.values():
            wanted.errors.append(f"{name} cannot be named {new_name}, as another interface is. Choose another name.")
        if list(present.values()).count(name) > 1:
            wanted.errors.append(f"More than one rail means the interface {name}. Correct their mac or pci.")
        if netdev["master"] and not is_vrf(facts, netdev["master"]):
            wanted.errors.append(f"{name} is a member of {netdev['master']}, so it cannot have an address of its own.")


def describe_missing(link: Link, facts: Facts) -> str:
    return (
        f"The rail {link.interface} is missing: no interface matches {link.mac or link.pci or 'that name'}."
        f" The host has {listed(facts['netdevs']) or 'none'}."
    )


def _is_ipoib(link: Link, present: dict[str, str], earlier: Sequence[Link], facts: Facts) -> bool:
    if link.interface not in present:
        return any(other.is_infiniband for other in earlier if other.interface == link.interface)
    return len(facts["netdevs"][present[link.interface]]["mac"] or "") > len("00:00:00:00:00:00")


def _as_ipoib(wanted: WantedNetwork, link: Link, rail: rails.Rail) -> Link:
    if link.vlan:
        wanted.errors.append(f"{link.interface} is InfiniBand, which has partitions and no VLANs. Take its vlan out.")
    return replace(link, is_infiniband=True, mtu=rail.get("mtu", IPOIB_MTU))
