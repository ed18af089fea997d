---
# Each is described in meta/argument_specs.yml.
nccl_conf_path: /etc/nccl.conf
nccl_ib_hca: null
nccl_ib_gid_index: auto
nccl_min_version: "2.21"
nccl_net_gdr_level: null
nccl_settings: {}
nccl_nic_profiles: {}
nccl_adopt: false
