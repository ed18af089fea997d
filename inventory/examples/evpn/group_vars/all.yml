---
# Two spines, two workload leaves, and an MLAG pair of service leaves. Hosts and switches read the same QoS and MTU.
roce_qos: true
fabric_network_mtu: 4200

switch_fabric_vlans: 111-114
switch_fabric_spine_asn: 65005
switch_fabric_spines:
  - {name: spine1, id: 1}
  - {name: spine2, id: 2}
switch_fabric_leaves:
  - {name: leaf1, id: 1, host_ports: 9-16}
  - {name: leaf2, id: 2, host_ports: 9-16}
  - {name: leafm1, id: 3, bonded_ports: 51, mlag_peer: leafm2, mlag_ports: 55-56, mlag_vip: 192.0.2.250/24}
  - {name: leafm2, id: 4, bonded_ports: 51, mlag_peer: leafm1, mlag_ports: 55-56}
switch_fabric_links:
  - {leaf: leaf1, leaf_port: 1, spine: spine2, spine_port: 2}
  - {leaf: leaf1, leaf_port: 2, spine: spine1, spine_port: 2}
  - {leaf: leaf2, leaf_port: 1, spine: spine2, spine_port: 1}
  - {leaf: leaf2, leaf_port: 2, spine: spine1, spine_port: 1}
  - {leaf: leafm1, leaf_port: 49, spine: spine1, spine_port: 32}
  - {leaf: leafm1, leaf_port: 50, spine: spine2, spine_port: 32}
  - {leaf: leafm2, leaf_port: 49, spine: spine1, spine_port: 31}
  - {leaf: leafm2, leaf_port: 50, spine: spine2, spine_port: 31}
