---
# Nothing here has to be set: each host's hardware decides. docs/variables.md lists every variable.

# Versions. Unset, a host keeps those that it has, and a new host gets those of the others.
# ofed_version: "3.2.3"
# nvidia_driver_branch: 580
# nvidia_driver_version: "580.178.04"

# Mirrors of NVIDIA's repositories, for hosts without internet access.
# ofed_mirror: https://mirror.example.org/doca
# nvidia_driver_mirror: https://mirror.example.org/cuda

# Settle which ports are the fabric, if the plan reports a doubt.
# rdma_fabric_subnets: [192.0.2.0/24]
# rdma_exclude: [mlx5_4]
# rdma_expected_rails: 8

# What the jobs need.
# nccl_min_version: "2.21"
# nccl_settings:
#   NCCL_IB_TC: 106

# The rolling update: one canary, then a quarter of the hosts at a time. A busy host is left for a later run.
# rdma_serial: [1, "25%"]
# rdma_reboot: true
# rdma_drain: slurm
