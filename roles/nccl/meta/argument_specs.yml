---
argument_specs:
  main:
    short_description: Write nccl.conf from the host's own hardware
    description: Keys that the collection does not own are kept.
    options:
      nccl_conf_path:
        description: The file to write and to judge.
        type: raw
        default: /etc/nccl.conf
      nccl_ib_hca:
        description: Replaces the automatic choice, in NCCL's own syntax or as a list of device names.
        type: raw
      nccl_ib_gid_index:
        description: >-
          C(auto); C(pin), to measure the index and write it; or a number, which is checked against each rail's table.
        type: raw
        default: auto
      nccl_min_version:
        description: The oldest NCCL that jobs on the host use. Before 2.21 the GID index must be pinned.
        type: raw
        default: "2.21"
      nccl_net_gdr_level:
        description: C(LOC), C(PIX), C(PXB), C(PHB) or C(SYS). Unset, NCCL decides.
        type: raw
      nccl_settings:
        description: Further keys for the file. Booleans are written as 1 and 0.
        type: raw
        default: {}
      nccl_nic_profiles:
        description: Adds or overrides models of C(rdma_nic_model), each a mapping of C(hca) and C(gid_index).
        type: raw
        default: {}
      nccl_adopt:
        description: Whether the HCA and GID keys of a file that we did not write may be changed.
        type: raw
        default: false
