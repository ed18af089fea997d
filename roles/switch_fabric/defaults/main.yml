---
# Each is described in meta/argument_specs.yml.
switch_fabric_platform: onyx
switch_fabric_spines: []
switch_fabric_leaves: []
switch_fabric_links: []
switch_fabric_vlans: []
switch_fabric_vnis: {}
switch_fabric_spine_asn: 65000
switch_fabric_link_range: "172.16.0.0/18"
switch_fabric_loopback_range: "172.16.100.0/22"
