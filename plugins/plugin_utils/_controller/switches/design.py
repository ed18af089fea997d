"""From the short description of a fabric to each switch's numbers.

Each number follows from a switch's `id` or a spine's port, never from a position in a list.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.settings.switches import MAX_LEAF, MAX_PORT, Leaf
from ....module_utils._gpufabric.settings.variables import Settings
from .faults import clashes, faults_as_given
from .model import VXLAN_OVERHEAD, Mlag, Switch

_FIRST_ASN = 65000
_FIRST_VNI = 100000
# Where each kind of address starts in the range of loopbacks.
_LEAVES, _TUNNELS, _SPINES = 0, MAX_LEAF + 1, 2 * (MAX_LEAF + 1)


def design(settings: Settings) -> list[Switch]:
    """Return every switch, the spines first. It raises InputError with every fault at once."""
    _raise(faults_as_given(settings))
    mtu = settings.fabric_network_mtu + VXLAN_OVERHEAD
    switches = {}
    for spine in settings.switch_fabric_spines:
        loopback = spine.get("loopback") or _loopback(settings, _SPINES + spine["id"])
        switches[spine["name"]] = Switch(spine["name"], True, settings.switch_fabric_spine_asn, loopback, mtu)
    for leaf in settings.switch_fabric_leaves:
        switches[leaf["name"]] = _leaf(leaf, settings, mtu)
    ids = {spine["name"]: spine["id"] for spine in settings.switch_fabric_spines}
    for link in settings.switch_fabric_links:
        subnet = link.get("subnet") or _link_subnet(settings, ids[link["spine"]] * MAX_PORT + link["spine_port"] - 1)
        lower, upper = switches[link["leaf"]], switches[link["spine"]]
        lower_address, upper_address = _two_addresses(subnet)
        _connect(lower, link["leaf_port"], subnet, lower_address, upper, upper_address)
        _connect(upper, link["spine_port"], subnet, upper_address, lower, lower_address)
    for switch in switches.values():
        switch.links.sort(key=lambda link: link["port"])
    _raise(clashes(list(switches.values())))
    return list(switches.values())


def _connect(switch: Switch, port: int, subnet: str, address: str, peer: Switch, peer_address: str) -> None:
    switch.links.append(
        {
            "port": port,
            "address": address,
            "subnet": subnet,
            "peer": peer.name,
            "peer_address": peer_address,
            "peer_asn": peer.asn,
        }
    )


def _two_addresses(subnet: str) -> tuple[str, str]:
    first, second = ipaddress.ip_network(subnet).hosts()
    return str(first), str(second)


def _leaf(leaf: Leaf, settings: Settings, mtu: int) -> Switch:
    asn = _FIRST_ASN + leaf["id"]
    if _FIRST_ASN < settings.switch_fabric_spine_asn <= asn:
        asn += 1  # skip the spines' AS number
    peer = next((other for other in settings.switch_fabric_leaves if other["name"] == leaf.get("mlag_peer")), None)
    vlans = sorted(settings.switch_fabric_vlans)
    return Switch(
        name=leaf["name"],
        is_spine=False,
        asn=leaf.get("asn", asn),
        loopback=_leaf_loopback(leaf, settings),
        mtu=mtu,
        host_ports=sorted([*leaf.get("host_ports", ()), *leaf.get("bonded_ports", ())]),
        host_mtu=settings.fabric_network_mtu,
        vnis={vlan: settings.switch_fabric_vnis.get(vlan, _FIRST_VNI + vlan) for vlan in vlans},
        mlag=_mlag(leaf, peer, settings) if peer else None,
    )


def _mlag(leaf: Leaf, peer: Leaf, settings: Settings) -> Mlag:
    first = min(leaf["id"], peer["id"])
    is_primary = leaf["id"] == first
    # Spine ids start at 1, which leaves the first subnets free. Every pair can use the same, as it is not routed.
    subnet = _link_subnet(settings, 0)
    primary, secondary = _two_addresses(subnet)
    return {
        "id": first,
        "primary": is_primary,
        "ports": sorted(leaf["mlag_ports"]),
        "subnet": subnet,
        "address": primary if is_primary else secondary,
        "peer_address": secondary if is_primary else primary,
        "peer_loopback": _leaf_loopback(peer, settings),
        "tunnel": leaf.get("mlag_tunnel") or peer.get("mlag_tunnel") or _loopback(settings, _TUNNELS + first),
        "vip": leaf.get("mlag_vip") or peer.get("mlag_vip"),
    }


def _leaf_loopback(leaf: Leaf, settings: Settings) -> str:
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


def _raise(faults: Iterable[str]) -> None:
    if message := "\n".join(faults):
        raise InputError(message)
