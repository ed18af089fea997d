"""From the short description of a fabric to each switch's numbers.

Each number follows from a switch's `id` or a spine's port, never from a position in a list.
"""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from ..common import Data, InputError, listed
from ..settings import Settings
from .variables import MAX_LEAF, MAX_PORT

PEER_GROUP = "evpn-peers"
MAX_MTU = 9216
_VXLAN_OVERHEAD = 50
_FIRST_ASN = 65000
_FIRST_VNI = 100000
# Where each kind of address starts in the range of loopbacks.
_LEAVES, _TUNNELS, _SPINES = 0, MAX_LEAF + 1, 2 * (MAX_LEAF + 1)


@dataclass
class Switch:
    name: str
    is_spine: bool
    asn: int
    loopback: str
    mtu: int  # of the routed links
    links: list[Data] = field(default_factory=list)
    host_ports: list[int] = field(default_factory=list)
    host_mtu: int = 0
    vnis: dict[int, int] = field(default_factory=dict)  # by VLAN
    mlag: Data | None = None


def design(settings: Settings) -> list[Switch]:
    """Raises InputError with every fault at once."""
    _raise(_faults_as_given(settings))
    mtu = settings.fabric_network_mtu + _VXLAN_OVERHEAD
    switches = {
        spine["name"]: Switch(
            spine["name"],
            True,
            settings.switch_fabric_spine_asn,
            spine.get("loopback") or _loopback(settings, _SPINES + spine["id"]),
            mtu,
        )
        for spine in settings.switch_fabric_spines
    }
    switches.update({leaf["name"]: _leaf(leaf, settings, mtu) for leaf in settings.switch_fabric_leaves})
    ids = {spine["name"]: spine["id"] for spine in settings.switch_fabric_spines}
    for link in settings.switch_fabric_links:
        subnet = link.get("subnet") or _link_subnet(settings, ids[link["spine"]] * MAX_PORT + link["spine_port"] - 1)
        addresses = dict(zip(("leaf", "spine"), map(str, ipaddress.ip_network(subnet).hosts())))
        for own, other in (("leaf", "spine"), ("spine", "leaf")):
            peer = {"peer": link[other], "peer_address": addresses[other], "peer_asn": switches[link[other]].asn}
            switches[link[own]].links.append(
                {"port": link[f"{own}_port"], "address": addresses[own], "subnet": subnet, **peer}
            )
    for switch in switches.values():
        switch.links.sort(key=lambda link: link["port"])
    _raise(_clashes(list(switches.values())))
    return list(switches.values())


def _leaf(leaf: Data, settings: Settings, mtu: int) -> Switch:
    asn = _FIRST_ASN + leaf["id"]
    asn += _FIRST_ASN < settings.switch_fabric_spine_asn <= asn  # the spines' is stepped over
    peer = next((other for other in settings.switch_fabric_leaves if other["name"] == leaf.get("mlag_peer")), None)
    return Switch(
        *(leaf["name"], False, leaf.get("asn", asn), _leaf_loopback(leaf, settings), mtu),
        host_ports=sorted([*leaf.get("host_ports", ()), *leaf.get("bonded_ports", ())]),
        host_mtu=settings.fabric_network_mtu,
        vnis={
            vlan: settings.switch_fabric_vnis.get(vlan, _FIRST_VNI + vlan)
            for vlan in sorted(settings.switch_fabric_vlans)
        },
        mlag=peer and _mlag(leaf, peer, settings),
    )


def _mlag(leaf: Data, peer: Data, settings: Settings) -> Data:
    first, shared = min(leaf["id"], peer["id"]), {**peer, **leaf}
    # Spine ids start at 1, which leaves the first subnets free. Every pair can use the same, as it is not routed.
    subnet = _link_subnet(settings, 0)
    own, other = list(map(str, ipaddress.ip_network(subnet).hosts()))[:: 1 if leaf["id"] == first else -1]
    return {
        "id": first,
        "primary": leaf["id"] == first,
        "ports": sorted(leaf["mlag_ports"]),
        "subnet": subnet,
        "address": own,
        "peer_address": other,
        "peer_loopback": _leaf_loopback(peer, settings),
        "tunnel": shared.get("mlag_tunnel") or _loopback(settings, _TUNNELS + first),
        "vip": shared.get("mlag_vip"),
    }


def _leaf_loopback(leaf: Data, settings: Settings) -> str:
    return leaf.get("loopback") or _loopback(settings, _LEAVES + leaf["id"])


def _loopback(settings: Settings, offset: int) -> str:
    return str(_at(settings.switch_fabric_loopback_range, offset, "switch_fabric_loopback_range", 22))


def _link_subnet(settings: Settings, index: int) -> str:
    return f"{_at(settings.switch_fabric_link_range, 4 * index + 3, 'switch_fabric_link_range', 18) - 3}/30"


def _at(subnet: str, offset: int, variable: str, enough: int) -> ipaddress.IPv4Address:
    try:
        return ipaddress.IPv4Network(subnet)[offset]
    except IndexError:
        raise InputError(f"{variable} ({subnet}) is too small for these ids. A /{enough} holds any fabric.") from None


def _faults_as_given(settings: Settings) -> Iterator[str]:
    spines, leaves, links = settings.switch_fabric_spines, settings.switch_fabric_leaves, settings.switch_fabric_links
    for variable in ("spines", "leaves", "links", "vlans"):
        if not getattr(settings, f"switch_fabric_{variable}"):
            yield f"switch_fabric_{variable} is empty. inventory/examples/evpn shows a whole fabric."
    if ipaddress.ip_network(settings.switch_fabric_link_range).overlaps(
        ipaddress.ip_network(settings.switch_fabric_loopback_range)
    ):
        yield "switch_fabric_link_range and switch_fabric_loopback_range overlap. Move one."
    if settings.fabric_network_mtu + _VXLAN_OVERHEAD > MAX_MTU:
        yield f"With VXLAN's {_VXLAN_OVERHEAD} bytes, fabric_network_mtu is over the switches' {MAX_MTU}. Lower it."
    yield from _repeats((f"The name {switch['name'].lower()}", switch["name"]) for switch in (*spines, *leaves))
    yield from _repeats((f"The VLAN {vlan}", "switch_fabric_vlans") for vlan in settings.switch_fabric_vlans)
    for kind, switches in (("spine", spines), ("leaf", leaves)):
        yield from _repeats((f"The {kind} id {switch['id']}", switch["name"]) for switch in switches)
        declared, linked = {switch["name"] for switch in switches}, {link[kind] for link in links}
        yield from (f"A link leads to {name}, which is not a declared {kind}." for name in sorted(linked - declared))
        yield from (f"{name} has no link in switch_fabric_links." for name in sorted(declared - linked))
    for link in (link for link in links if not link.get("subnet", "/30").endswith("/30")):
        yield f"The link of {link['leaf']} on port {link['leaf_port']} needs a /30, not {link['subnet']}."
    yield from _repeats(
        [
            (f"Port {link[f'{end}_port']} of {link[end]}", f"the link {link['leaf']} to {link['spine']}")
            for link in links
            for end in ("leaf", "spine")
        ]
        + [
            (f"Port {port} of {leaf['name']}", use)
            for leaf in leaves
            for use in ("host_ports", "bonded_ports", "mlag_ports")
            for port in leaf.get(use, ())
        ]
    )
    for leaf in leaves:
        yield from _mlag_faults(leaf, {other["name"]: other for other in leaves})


def _mlag_faults(leaf: Data, leaves: Data) -> Iterator[str]:
    name, peer = leaf["name"], leaves.get(leaf.get("mlag_peer", ""), {})
    if not any(key.startswith("mlag_") for key in leaf):
        if leaf.get("bonded_ports"):
            yield f"{name} is a workload leaf, whose RoCE ports cannot be bonded. List them as host_ports."
    elif peer.get("mlag_peer") != name or peer is leaf or not leaf.get("mlag_ports"):
        yield f"The MLAG pair of {name} is half declared. Give each leaf its mlag_ports, and the other as mlag_peer."
    elif any(key in leaf and peer.get(key, leaf[key]) != leaf[key] for key in ("mlag_vip", "mlag_tunnel")):
        yield f"{name} and {peer['name']} must agree on mlag_vip and mlag_tunnel. Give each once."


def _clashes(switches: list[Switch]) -> Iterator[str]:
    leaves = [switch for switch in switches if not switch.is_spine]
    yield from _repeats([(f"AS {switches[0].asn}", "the spines"), *((f"AS {leaf.asn}", leaf.name) for leaf in leaves)])
    yield from _repeats((f"The VNI {vni}", f"VLAN {vlan}") for vlan, vni in leaves[0].vnis.items())
    pairs = [(leaf.name, leaf.mlag) for leaf in leaves if leaf.mlag and leaf.mlag["primary"]]
    held = [
        *((switch.loopback, f"the loopback of {switch.name}") for switch in switches),
        *(
            (link["subnet"], f"the link on port {link['port']} of {leaf.name}")
            for leaf in leaves
            for link in leaf.links
        ),
        *((mlag["tunnel"], f"the MLAG tunnel of {name}") for name, mlag in pairs),
        *((mlag["subnet"], "the link inside an MLAG pair") for _, mlag in pairs[:1]),
    ]
    # Nothing is wider than a /30, so only what starts in the same one can overlap.
    blocks = defaultdict(list)
    for network, what in ((ipaddress.IPv4Network(text), what) for text, what in held):
        blocks[int(network.network_address) // 4].append((network, what))
    for (one, what), (other, what_else) in (pair for block in blocks.values() for pair in combinations(block, 2)):
        if one.overlaps(other):
            yield f"The addresses of {what} ({one}) and of {what_else} ({other}) overlap. Change one."


def _repeats(uses: Iterable[tuple[str, str]]) -> Iterator[str]:
    users = defaultdict(list)
    for thing, user in uses:
        users[thing].append(user)
    return (
        f"{thing} is used twice: by {listed(names)}. Change one." for thing, names in users.items() if len(names) > 1
    )


def _raise(faults: Iterable[str]) -> None:
    if message := "\n".join(faults):
        raise InputError(message)
