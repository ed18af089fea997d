---
argument_specs:
  main:
    short_description: Set QoS and firmware on NVIDIA RoCE rails
    description: The switches must agree, so nothing is set unless you ask.
    options:
      roce_qos:
        description: Whether to set DSCP trust, PFC, ECN and ToS now and at each boot, and NCCL_IB_TC to match.
        type: raw
        default: false
      roce_dscp:
        description: The DSCP of RoCE traffic. ToS and NCCL_IB_TC are four times this, plus 2 for ECN.
        type: raw
        default: 26
      roce_priority:
        description: The priority that this DSCP maps to.
        type: raw
        default: 3
      roce_pfc:
        description: Whether that priority is lossless.
        type: raw
        default: true
      roce_ecn:
        description: Whether to turn ECN on for that priority. False leaves ECN as it is.
        type: raw
        default: true
      roce_cnp_dscp:
        description: The DSCP of congestion notifications.
        type: raw
        default: 48
      roce_firmware:
        description: >-
          Settings for mlxconfig or mstconfig, such as C(LINK_TYPE_P1) or C(NUM_OF_VFS). They take effect at the next
          boot, which is left to you.
        type: raw
        default: {}
      roce_firmware_cards:
        description: The PCI addresses of the cards to set, in place of the rails'.
        type: raw
        default: []
