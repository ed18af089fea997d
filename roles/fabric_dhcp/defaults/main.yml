---
# Each is described in meta/argument_specs.yml.
fabric_dhcp_interfaces: []
fabric_dhcp_bond: bond0
fabric_dhcp_vlans: []
fabric_dhcp_subnets: {}
fabric_dhcp_lease_minutes: 60
