"""A Linux switch's configuration: frr.conf, and a script for the kernel's devices, which FRR does not make.

FRR has no MLAG, so each service leaf is a tunnel end of its own. That serves an active-backup bond.
"""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.settings.variables import Settings
from .model import PEER_GROUP, Switch


def files(switch: Switch, settings: Settings) -> dict[str, list[str]]:
    devices = [f"# {paths.MARKER}. Run it once after each boot.", "set -e", *_devices(switch), *_qos(switch, settings)]
    return {f"{switch.name}.conf": list(_routing(switch)), f"{switch.name}.sh": devices}


def _routing(switch: Switch) -> Iterator[str]:
    yield f"! {paths.MARKER}."
    yield "frr defaults datacenter"
    yield f"hostname {switch.name}"
    yield f"router bgp {switch.asn}"
    yield f" bgp router-id {switch.loopback}"
    yield " no bgp ebgp-requires-policy"
    yield " bgp bestpath as-path multipath-relax"
    yield f" neighbor {PEER_GROUP} peer-group"
    for link in switch.links:
        yield f" neighbor {link['peer_address']} remote-as {link['peer_asn']}"
        yield f" neighbor {link['peer_address']} peer-group {PEER_GROUP}"
    yield " address-family ipv4 unicast"
    yield f"  network {switch.loopback}/32"
    yield "  maximum-paths 32"
    yield " exit-address-family"
    yield " address-family l2vpn evpn"
    yield f"  neighbor {PEER_GROUP} activate"
    if not switch.is_spine:
        yield "  advertise-all-vni"
    yield " exit-address-family"


def _devices(switch: Switch) -> Iterator[str]:
    yield "sysctl --quiet net.ipv4.ip_forward=1"
    yield "ip link set lo up"
    yield f"ip address add {switch.loopback}/32 dev lo"
    for link in switch.links:
        yield f"ip link set swp{link['port']} mtu {switch.mtu} up"
        yield f"ip address add {link['address']}/30 dev swp{link['port']}"
    if switch.is_spine:
        return
    yield "ip link add br0 up type bridge vlan_filtering 1"
    for vlan, vni in switch.vnis.items():
        tunnel = f"vxlan id {vni} local {switch.loopback} dstport 4789 nolearning tos inherit"
        yield f"ip link add vni{vni} mtu {switch.host_mtu} type {tunnel}"
        yield f"ip link set vni{vni} master br0 addrgenmode none"
        yield f"ip link set vni{vni} type bridge_slave neigh_suppress on learning off"
        yield f"bridge vlan delete dev vni{vni} vid 1"
        yield f"bridge vlan add dev vni{vni} vid {vlan} pvid untagged"
        yield f"ip link set vni{vni} up"
    for port in switch.host_ports:
        yield f"ip link set swp{port} mtu {switch.host_mtu} master br0 up"
        yield from (f"bridge vlan add dev swp{port} vid {vlan}" for vlan in switch.vnis)


def _qos(switch: Switch, settings: Settings) -> Iterator[str]:
    if not settings.roce_qos:
        return
    for port in [*switch.host_ports, *(link["port"] for link in switch.links)]:
        yield f"dcb app replace dev swp{port} dscp-prio {settings.roce_dscp}:{settings.roce_priority}"
        if settings.roce_pfc:
            yield f"dcb pfc set dev swp{port} prio-pfc all:off {settings.roce_priority}:on"
