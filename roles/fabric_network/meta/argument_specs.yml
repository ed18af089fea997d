---
argument_specs:
  main:
    short_description: Give the RoCE rails their addresses and routes
    description: It writes for netplan, systemd-networkd or NetworkManager, and touches only the rails that change.
    options:
      fabric_network_rails:
        description: >-
          Each rail's C(interface) and C(address) (with its prefix length, or C(dhcp)), and optionally C(gateway),
          C(plane), C(vlan), C(mtu), and a C(mac) or C(pci) by which the interface is found and named. Unset, the
          network is left alone; an empty list removes every rail.
        type: raw
      fabric_network_file:
        description: A JSON file on the controller that holds the rails.
        type: raw
      fabric_network_url:
        description: An address from which each host fetches its rails as JSON, past any proxy.
        type: raw
      fabric_network_fields:
        description: >-
          Where that JSON keeps things, as dotted paths. C(rails) leads to the list; a rail's own keys, and
          C(prefix_length), lead into each entry.
        type: raw
        default: {}
      fabric_network_layout:
        description: C(plain); C(policy), for rails that share a subnet; or C(vrf), with a VRF for each rail.
        type: raw
        default: plain
      fabric_network_routes:
        description: The summary prefixes that each rail reaches through its gateway.
        type: raw
        default: []
      fabric_network_mtu:
        description: The MTU of a rail that names none. RoCE's largest packet needs 4200.
        type: raw
        default: 4200
      fabric_network_backend:
        description: C(auto), C(netplan), C(networkd) or C(networkmanager).
        type: raw
        default: auto
