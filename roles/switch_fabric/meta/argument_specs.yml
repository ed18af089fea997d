---
argument_specs:
  main:
    short_description: Write the configuration of a BGP-EVPN fabric's switches
    description: QoS and MTU come from the roce_ variables and fabric_network_mtu, as on the hosts.
    options:
      switch_fabric_platform:
        description: C(onyx), C(nvue) or C(frr).
        type: raw
        default: onyx
      switch_fabric_spines:
        description: Each spine's C(name) and C(id) (1 to 31), and optionally its C(loopback).
        type: raw
        default: []
      switch_fabric_leaves:
        description: >-
          Each leaf's C(name), C(id) (1 to 255) and C(host_ports), and optionally its C(asn) and C(loopback). A
          service leaf has C(mlag_peer), C(mlag_ports) and C(bonded_ports); its pair may have a C(mlag_tunnel), and on
          Onyx needs a C(mlag_vip).
        type: raw
        default: []
      switch_fabric_links:
        description: Each cable's C(leaf), C(leaf_port), C(spine) and C(spine_port), and optionally its C(subnet).
        type: raw
        default: []
      switch_fabric_vlans:
        description: The VLANs of the fabric, such as C(111-114).
        type: raw
        default: []
      switch_fabric_vnis:
        description: By VLAN, a VNI in place of 100000 plus the VLAN.
        type: raw
        default: {}
      switch_fabric_spine_asn:
        description: The AS of all spines. A leaf has 65000 plus its id, stepping over this one.
        type: raw
        default: 65000
      switch_fabric_link_range:
        description: Where the links get their /30.
        type: raw
        default: "172.16.0.0/18"
      switch_fabric_loopback_range:
        description: Where loopbacks and MLAG tunnel addresses come from.
        type: raw
        default: "172.16.100.0/22"
