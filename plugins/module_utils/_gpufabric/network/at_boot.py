"""Commands that set a rail's address and QoS directly, for a node that no playbook has configured."""

from __future__ import annotations

from typing import NamedTuple

from ..facts import Facts
from ..settings.variables import Settings
from .layout import RULE_PRIORITY, Link


class Command(NamedTuple):
    argv: list[str]
    may_fail: bool = False


def has_address(link: Link, facts: Facts) -> bool:
    netdev = facts["netdevs"].get(link.name)
    return netdev is not None and link.address in netdev["addresses"] and netdev["mtu"] == link.mtu


def address_commands(link: Link, facts: Facts) -> list[Command]:
    """Return what gives the link all that a network backend would. The interface has its wanted name already."""
    commands = []
    if "NetworkManager" in facts["services"]:  # it would try DHCP, and remove the address when that fails
        commands.append(Command(["nmcli", "device", "set", link.interface, "managed", "no"], may_fail=True))
    commands.append(_ip("link set dev", link.interface, "mtu", link.mtu))
    if link.vlan and link.name not in facts["netdevs"]:
        commands.append(_ip("link add link", link.interface, "name", link.name, "type vlan id", link.vlan))
    if link.vrf and link.vrf not in facts["netdevs"]:
        commands.append(_ip("link add name", link.vrf, "type vrf table", link.table))
    if link.vrf:
        commands += [_ip("link set dev", link.vrf, "up"), _ip("link set dev", link.name, "master", link.vrf)]
    settings = [f"ipv6/conf/{name}/accept_ra=0" for name in dict.fromkeys([link.interface, link.name])]
    if link.source and not link.is_ipv6:
        settings += [f"ipv4/conf/{link.name}/{each}" for each in ("arp_ignore=1", "arp_announce=2", "rp_filter=2")]
    commands.append(Command(["sysctl", "--ignore", "--write", *(f"net/{setting}" for setting in settings)]))
    commands += [
        _ip("link set dev", name, "mtu", link.mtu, "up") for name in dict.fromkeys([link.interface, link.name])
    ]
    commands += [flush(link), _ip("address add", link.address, "dev", link.name)]
    family = "-6" if link.is_ipv6 else "-4"
    for route in link.routes:
        next_hop = f"via {route.via} onlink" if route.via else ""
        place = f"table {route.table}" if route.table else f"metric {route.metric}"
        commands.append(_ip(family, "route replace", route.to, "dev", link.name, next_hop, place))
    if link.source:
        rule = f"table {link.table} priority {RULE_PRIORITY}"
        commands.append(_ip(family, "rule delete", rule)._replace(may_fail=True))
        commands.append(_ip(family, "rule add from", link.source, rule))
    return commands


def flush(link: Link) -> Command:
    return _ip("address flush dev", link.name, "scope global")


def _ip(*words: object) -> Command:
    """Return an `ip` command.

    No value holds a space: each is a checked name, address or number.
    """
    return Command(["ip", *" ".join(map(str, words)).split()])


def qos_commands(interface: str, settings: Settings) -> list[Command]:
    pfc = ",".join(str(int(settings.roce_pfc and number == settings.roce_priority)) for number in range(8))
    return [
        Command(["mlnx_qos", "-i", interface, "--trust", "dscp", "--pfc", pfc]),
        Command(["mlnx_qos", "-i", interface, "--dscp2prio", f"set,{settings.roce_dscp},{settings.roce_priority}"]),
    ]


def ecn_values(interface: str, settings: Settings) -> dict[str, int]:
    """Return the values to write, by their paths in sysfs. Only OFED has these files."""
    folder, priority = f"/sys/class/net/{interface}/ecn", settings.roce_priority
    values = {f"{folder}/roce_{side}/enable/{priority}": 1 for side in ("np", "rp")}
    return {**values, f"{folder}/roce_np/cnp_dscp": settings.roce_cnp_dscp} if settings.roce_ecn else {}
