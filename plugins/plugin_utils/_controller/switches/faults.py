"""What is wrong with a fabric: in its description, and in the numbers that follow from that."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.settings.switches import Leaf, Spine
from ....module_utils._gpufabric.settings.variables import Settings
from .model import VXLAN_OVERHEAD, Switch

_MAX_MTU = 9216


def faults_as_given(settings: Settings) -> Iterator[str]:
    spines, leaves, links = settings.switch_fabric_spines, settings.switch_fabric_leaves, settings.switch_fabric_links
    for variable, given in {
        "spines": spines,
        "leaves": leaves,
        "links": links,
        "vlans": settings.switch_fabric_vlans,
    }.items():
        if not given:
            yield f"switch_fabric_{variable} is empty. inventory/examples/evpn shows a whole fabric."
    link_range = ipaddress.ip_network(settings.switch_fabric_link_range)
    if link_range.overlaps(ipaddress.ip_network(settings.switch_fabric_loopback_range)):
        yield "switch_fabric_link_range and switch_fabric_loopback_range overlap. Move one."
    if settings.fabric_network_mtu + VXLAN_OVERHEAD > _MAX_MTU:
        yield f"With VXLAN's {VXLAN_OVERHEAD} bytes, fabric_network_mtu is over the switches' {_MAX_MTU}. Lower it."
    yield from _repeats((f"The name {switch['name'].lower()}", switch["name"]) for switch in (*spines, *leaves))
    yield from _repeats((f"The VLAN {vlan}", "switch_fabric_vlans") for vlan in settings.switch_fabric_vlans)
    yield from _tier_faults("spine", spines, {link["spine"] for link in links})
    yield from _tier_faults("leaf", leaves, {link["leaf"] for link in links})
    for link in links:
        if "subnet" in link and not link["subnet"].endswith("/30"):
            yield f"The link of {link['leaf']} on port {link['leaf_port']} needs a /30, not {link['subnet']}."
    yield from _repeats(_port_uses(settings))
    by_name = {leaf["name"]: leaf for leaf in leaves}
    for leaf in leaves:
        yield from _mlag_faults(leaf, by_name.get(leaf.get("mlag_peer", "")))


def _tier_faults(kind: str, switches: Sequence[Spine], linked: set[str]) -> Iterator[str]:
    yield from _repeats((f"The {kind} id {switch['id']}", switch["name"]) for switch in switches)
    declared = {switch["name"] for switch in switches}
    for name in sorted(linked - declared):
        yield f"A link leads to {name}, which is not a declared {kind}."
    for name in sorted(declared - linked):
        yield f"{name} has no link in switch_fabric_links."


def _port_uses(settings: Settings) -> Iterator[tuple[str, str]]:
    for link in settings.switch_fabric_links:
        use = f"the link {link['leaf']} to {link['spine']}"
        yield f"Port {link['leaf_port']} of {link['leaf']}", use
        yield f"Port {link['spine_port']} of {link['spine']}", use
    for leaf in settings.switch_fabric_leaves:
        uses = {
            "host_ports": leaf.get("host_ports"),
            "bonded_ports": leaf.get("bonded_ports"),
            "mlag_ports": leaf.get("mlag_ports"),
        }
        for use, ports in uses.items():
            for port in ports or ():
                yield f"Port {port} of {leaf['name']}", use


def _mlag_faults(leaf: Leaf, peer: Leaf | None) -> Iterator[str]:
    name = leaf["name"]
    if not any(key.startswith("mlag_") for key in leaf):
        if leaf.get("bonded_ports"):
            yield f"{name} is a workload leaf, whose RoCE ports cannot be bonded. List them as host_ports."
    elif peer is None or peer is leaf or peer.get("mlag_peer") != name or not leaf.get("mlag_ports"):
        yield f"The MLAG pair of {name} is half declared. Give each leaf its mlag_ports, and the other as mlag_peer."
    else:
        pairs = [(leaf.get("mlag_vip"), peer.get("mlag_vip")), (leaf.get("mlag_tunnel"), peer.get("mlag_tunnel"))]
        if any(own and other and own != other for own, other in pairs):
            yield f"{name} and {peer['name']} must agree on mlag_vip and mlag_tunnel. Give each once."


def clashes(switches: list[Switch]) -> Iterator[str]:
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
        *((mlag["subnet"], "the link inside an MLAG pair") for __, mlag in pairs[:1]),
    ]
    # Nothing is wider than a /30, so only what starts in the same one can overlap.
    blocks = defaultdict(list)
    for text, what in held:
        network = ipaddress.IPv4Network(text)
        blocks[int(network.network_address) // 4].append((network, what))
    for block in blocks.values():
        for (one, what), (other, what_else) in combinations(block, 2):
            if one.overlaps(other):
                yield f"The addresses of {what} ({one}) and of {what_else} ({other}) overlap. Change one."


def _repeats(uses: Iterable[tuple[str, str]]) -> Iterator[str]:
    users = defaultdict(list)
    for thing, user in uses:
        users[thing].append(user)
    for thing, names in users.items():
        if len(names) > 1:
            yield f"{thing} is used twice: by {listed(names)}. Change one."
