---
# Rail 2 of gpu07 gets 10.102.0.7/24, and is named mlx5_rail2 and rail2.
fabric_network_scheme: {first: 10.100.0.0/24, rail_step: 0.1.0.0, host_step: 0.0.0.1}
rdma_rail_names: true
# DSCP 26 is lossless, on priority 3. The switches must agree.
roce_qos: true
# On a new cluster, a bad cable fails its host at the end and does not stop the others.
rdma_bringup: true
