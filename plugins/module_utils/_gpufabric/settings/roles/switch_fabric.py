"""The variables of the switch_fabric role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import switches
from ..declaration import variable
from ..values import choice


@dataclass(frozen=True)
class SwitchFabricVariables:
    switch_fabric_platform: str = variable("onyx", choice("onyx", "nvue", "frr"), "The switches' operating system.")
    switch_fabric_spines: tuple[switches.Spine, ...] = variable(
        [], switches.spines, "Each spine's `name` and `id` (1 to 31), and optionally its `loopback`."
    )
    switch_fabric_leaves: tuple[switches.Leaf, ...] = variable(
        [],
        switches.leaves,
        "Each leaf's `name`, `id` (1 to 255) and `host_ports`, and optionally its `asn` and `loopback`. A service"
        " leaf has `mlag_peer`, `mlag_ports` and `bonded_ports`; its pair may have a `mlag_tunnel`, and on Onyx needs"
        " a `mlag_vip`.",
    )
    switch_fabric_links: tuple[switches.Cable, ...] = variable(
        [], switches.links, "Each cable's `leaf`, `leaf_port`, `spine` and `spine_port`, and optionally its `subnet`."
    )
    switch_fabric_vlans: tuple[int, ...] = variable(
        [], switches.vlan_ids, "The VLANs of the fabric, such as `111-114`."
    )
    switch_fabric_vnis: dict[int, int] = variable({}, switches.vnis, "By VLAN, a VNI in place of 100000 plus the VLAN.")
    switch_fabric_spine_asn: int = variable(
        65000, switches.asn, "The AS of all spines. A leaf has 65000 plus its id, stepping over this one."
    )
    switch_fabric_link_range: str = variable("172.16.0.0/18", switches.ipv4_subnet, "Where the links get their /30.")
    switch_fabric_loopback_range: str = variable(
        "172.16.100.0/22", switches.ipv4_subnet, "Where loopbacks and MLAG tunnel addresses come from."
    )
