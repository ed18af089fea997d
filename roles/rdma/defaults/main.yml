---
# Each is described in meta/argument_specs.yml.
rdma_hosts: gpu_nodes
rdma_serial: [1, "25%"]
rdma_max_fail_percentage: 0
rdma_bringup: false
rdma_reboot: true
rdma_reboot_on_ofed: true
rdma_reboot_before_driver: false
rdma_reboot_timeout: 1200
rdma_link_timeout: 120
rdma_kernel: null
rdma_image: false
rdma_gpudirect: auto
rdma_nic_model: auto
rdma_fabric_subnets: []
rdma_exclude: []
rdma_expected_rails: null
rdma_accept_rails: false
rdma_sysroot: /
rdma_snapshot: null
rdma_snapshot_mask: false
rdma_output_dir: ./rdma-output
rdma_mirror_username: null
rdma_mirror_password: null
rdma_package_timeout: 300
rdma_preflight_ignore: []
rdma_busy_ignore: []
rdma_drain: null
rdma_drain_timeout: 1800
rdma_drain_host: null
rdma_drain_node: null
rdma_drain_command: null
rdma_resume_command: null
