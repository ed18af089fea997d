"""A switch's configuration for NVIDIA Onyx, in the order in which it can be pasted."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.settings.switches import IPL_VLAN
from ....module_utils._gpufabric.settings.variables import Settings
from .model import PEER_GROUP, Switch

_PEER_LINK = f"interface port-channel {IPL_VLAN}"


def files(switch: Switch, settings: Settings) -> dict[str, list[str]]:
    lines = [
        f"## {paths.MARKER}.",
        "no cli default prefix-modes enable",
        f"hostname {switch.name}",
        "lldp",
        *_ports(switch),
        *(_qos(switch, settings) if settings.roce_qos else ()),
        *_mlag(switch),
        *(_port_qos(_PEER_LINK, settings) if settings.roce_qos and switch.mlag else ()),
        *_overlay(switch),
        *_bgp(switch),
        "cli default prefix-modes enable",
    ]
    return {f"{switch.name}.cfg": lines}


def _port(number: int) -> str:
    return f"interface ethernet 1/{number}"


def _ports(switch: Switch) -> Iterator[str]:
    yield "ip routing vrf default"
    yield from (f"vlan {vlan}" for vlan in switch.vnis)
    for port in map(_port, switch.host_ports):
        yield f"{port} mtu {switch.host_mtu} force"
        yield f"{port} switchport mode hybrid"
        yield f"{port} switchport hybrid allowed-vlan all"
    for link in switch.links:
        port = _port(link["port"])
        yield f"{port} no switchport force"
        yield f"{port} mtu {switch.mtu} force"
        yield f"{port} ip address {link['address']}/30 primary"


def _qos(switch: Switch, settings: Settings) -> Iterator[str]:
    # Spelled out, as the `roce` command came only with 3.8.2000 and has a fixed priority.
    priority = settings.roce_priority
    if settings.roce_pfc:
        yield "traffic pool roce type lossless"
        yield "traffic pool roce memory percent 50.00"
        yield f"traffic pool roce map switch-priority {priority}"
        yield "dcb priority-flow-control enable force"
        yield f"dcb priority-flow-control priority {priority} enable"
    for port in map(_port, sorted([*switch.host_ports, *(link["port"] for link in switch.links)])):
        yield from _port_qos(port, settings)


def _port_qos(port: str, settings: Settings) -> Iterator[str]:
    priority = settings.roce_priority
    yield f"{port} qos trust L3"
    if settings.roce_dscp // 8 != priority:
        yield f"{port} qos map dscp {settings.roce_dscp} to switch-priority {priority}"
    if settings.roce_ecn:
        yield f"{port} traffic-class {priority} congestion-control ecn minimum-absolute 150 maximum-absolute 1500"
        yield f"{port} traffic-class {settings.roce_cnp_dscp // 8} dcb ets strict"
    if settings.roce_pfc:
        yield f"{port} dcb priority-flow-control mode on force"


def _mlag(switch: Switch) -> Iterator[str]:
    if not switch.mlag:
        return
    mlag, channel, vlan = switch.mlag, _PEER_LINK, f"interface vlan {IPL_VLAN}"
    if not mlag["vip"]:
        raise InputError(
            f"On Onyx the MLAG pair of {switch.name} needs mlag_vip: a free management address, with its length."
        )
    yield "protocol mlag"
    yield "lacp"
    yield channel
    yield from (f"{_port(port)} mtu {switch.mtu} force" for port in mlag["ports"])
    yield f"{channel} mtu {switch.mtu} force"
    yield from (f"{_port(port)} channel-group {IPL_VLAN} mode active" for port in mlag["ports"])
    yield f"vlan {IPL_VLAN}"
    yield vlan
    yield f"{vlan} ip address {mlag['address']}/30 primary"
    yield f"mlag-vip mlag-{mlag['id']} ip {mlag['vip'].replace('/', ' /')} force"
    yield "no mlag shutdown"
    yield f"{channel} ipl 1"
    yield f"{vlan} ipl 1 peer-address {mlag['peer_address']}"


def _overlay(switch: Switch) -> Iterator[str]:
    if switch.is_spine:
        return
    nve = "interface nve 1"
    yield "interface loopback 1"
    yield f"interface loopback 1 ip address {switch.loopback}/32 primary"
    yield "protocol nve"
    yield nve
    yield f"{nve} vxlan source interface loopback 1"
    yield f"{nve} nve controller bgp"
    if switch.mlag:
        yield f"{nve} vxlan mlag-tunnel-ip {switch.mlag['tunnel']}"
    yield from (f"{nve} nve vni {vni} vlan {vlan}" for vlan, vni in switch.vnis.items())
    yield f"{nve} nve neigh-suppression"


def _bgp(switch: Switch) -> Iterator[str]:
    router = f"router bgp {switch.asn} vrf default"
    group, evpn = f"neighbor {PEER_GROUP}", "address-family l2vpn-evpn"
    yield "protocol bgp"
    yield router
    if not switch.is_spine:
        yield f"{router} bgp fast-external-fallover"
        yield f"{router} maximum-paths 32"
        yield f"{router} bestpath as-path multipath-relax force"
    yield f"{router} {group} peer-group"
    yield f"{router} {group} send-community"
    yield f"{router} {group} send-community extended"
    for link in switch.links:
        yield f"{router} neighbor {link['peer_address']} remote-as {link['peer_asn']}"
        yield f"{router} neighbor {link['peer_address']} peer-group {PEER_GROUP}"
    yield f"{router} {evpn} {group} next-hop-unchanged"
    yield f"{router} {evpn} {group} activate"
    if not switch.is_spine:
        yield f"{router} network {switch.loopback} /32"
        if switch.mlag:
            yield f"{router} network {switch.mlag['tunnel']} /32"
        yield f"{router} {evpn} auto-create"
