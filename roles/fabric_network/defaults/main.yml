---
# Each is described in meta/argument_specs.yml.
fabric_network_rails: null
fabric_network_file: null
fabric_network_url: null
fabric_network_fields: {}
fabric_network_layout: plain
fabric_network_routes: []
fabric_network_mtu: 4200
fabric_network_backend: auto
