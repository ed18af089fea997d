---
argument_specs:
  main:
    short_description: Tune locked memory, ACS and the IOMMU
    description: Only locked memory is on by default.
    options:
      host_tuning_memlock:
        description: Whether to lift the locked-memory limit, for PAM and for systemd.
        type: raw
        default: true
      host_tuning_acs:
        description: >-
          Whether to turn ACS redirect off between each GPU and its NIC, at each boot. Refused in VMs and with Data
          Direct.
        type: raw
        default: false
      host_tuning_iommu_passthrough:
        description: Whether to put IOMMU passthrough on the kernel's command line. It needs a reboot.
        type: raw
        default: false
