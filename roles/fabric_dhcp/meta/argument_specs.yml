---
argument_specs:
  main:
    short_description: Serve DHCP on the fabric's VLANs
    description: It makes an active-backup bond and its VLANs with systemd-networkd, and runs dnsmasq on those alone.
    options:
      fabric_dhcp_interfaces:
        description: The interfaces that lead to the service leaves.
        type: raw
        default: []
      fabric_dhcp_bond:
        description: The bond's name.
        type: raw
        default: bond0
      fabric_dhcp_vlans:
        description: The VLANs to serve. Empty, those of C(switch_fabric_vlans).
        type: raw
        default: []
      fabric_dhcp_subnets:
        description: >-
          By VLAN, a subnet in place of 10.10.V.0/24. The node takes its last address, and leases the others.
        type: raw
        default: {}
      fabric_dhcp_lease_minutes:
        description: How long a lease lasts.
        type: raw
        default: 60
