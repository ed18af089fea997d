"""A switch's configuration for Cumulus Linux, as `nv set` commands in the dialect of 5.9."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.settings.switches import IPL_VLAN
from ....module_utils._gpufabric.settings.variables import Settings
from .model import PEER_GROUP, Switch

_BGP = "vrf default router bgp"


def files(switch: Switch, settings: Settings) -> dict[str, list[str]]:
    keys = [f"system hostname {switch.name}", *_ports(switch), *_overlay(switch), *_mlag(switch), *_bgp(switch)]
    if settings.roce_qos:
        if (settings.roce_dscp, settings.roce_priority, settings.roce_cnp_dscp) != (26, 3, 48):
            raise InputError(
                "NVUE's RoCE mode has DSCP 26 on priority 3, and CNPs on 48. Leave the roce_ variables at those."
            )
        keys.append(f"qos roce mode {'lossless' if settings.roce_pfc else 'lossy'}")
    return {
        f"{switch.name}.sh": [f"# {paths.MARKER}.", "set -e", *(f"nv set {key}" for key in keys), "nv config apply"]
    }


def _ports(switch: Switch) -> Iterator[str]:
    yield f"interface lo ip address {switch.loopback}/32"
    for port in switch.host_ports:
        yield f"interface swp{port} link mtu {switch.host_mtu}"
        yield f"interface swp{port} bridge domain br_default"
    for link in switch.links:
        yield f"interface swp{link['port']} link mtu {switch.mtu}"
        yield f"interface swp{link['port']} ip address {link['address']}/30"


def _overlay(switch: Switch) -> Iterator[str]:
    yield "evpn enable on"
    yield from (f"bridge domain br_default vlan {vlan} vni {vni}" for vlan, vni in switch.vnis.items())
    if not switch.is_spine:
        yield f"nve vxlan source address {switch.loopback}"
        yield "nve vxlan arp-nd-suppress on"


def _mlag(switch: Switch) -> Iterator[str]:
    if mlag := switch.mlag:
        yield from (f"interface peerlink bond member swp{port}" for port in mlag["ports"])
        yield f"mlag mac-address 44:38:39:ff:00:{mlag['id']:02x}"  # from the range that Cumulus keeps for MLAG
        yield f"mlag backup {mlag['peer_loopback']}"
        yield "mlag peer-ip linklocal"
        yield f"mlag priority {1000 if mlag['primary'] else 2000}"
        yield f"nve vxlan mlag shared-address {mlag['tunnel']}"
        yield f"{_BGP} neighbor peerlink.{IPL_VLAN} peer-group {PEER_GROUP}"


def _bgp(switch: Switch) -> Iterator[str]:
    yield f"router bgp autonomous-system {switch.asn}"
    yield f"router bgp router-id {switch.loopback}"
    yield f"{_BGP} peer-group {PEER_GROUP} remote-as external"
    yield f"{_BGP} address-family l2vpn-evpn enable on"
    yield f"{_BGP} peer-group {PEER_GROUP} address-family l2vpn-evpn enable on"
    for link in switch.links:
        yield from (
            f"{_BGP} neighbor {link['peer_address']} {what}" for what in (f"peer-group {PEER_GROUP}", "type numbered")
        )
    for address in (switch.loopback, *([switch.mlag["tunnel"]] if switch.mlag else [])):
        yield f"{_BGP} address-family ipv4-unicast network {address}/32"
    yield f"{_BGP} path-selection multipath aspath-ignore on"
