---
# Each is described in meta/argument_specs.yml.
roce_qos: false
roce_dscp: 26
roce_priority: 3
roce_pfc: true
roce_ecn: true
roce_cnp_dscp: 48
roce_firmware: {}
roce_firmware_cards: []
