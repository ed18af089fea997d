---
argument_specs:
  main:
    short_description: Load nvidia_peermem, or check what DMA-BUF needs
    description: It rebuilds a stub, takes any owed reboot, retires nv_peer_mem, and keeps the module loaded at boot.
    options: {}
