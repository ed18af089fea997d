---
# Each is described in meta/argument_specs.yml.
kubernetes_fabric_namespace: default
kubernetes_fabric_attachment: auto
kubernetes_fabric_ipam: {}
kubernetes_fabric_cni_image: "ghcr.io/digitalocean-packages/ip-preserving-host-device:v1.0.0"
kubernetes_fabric_cni_mount: "/host/opt/cni/bin"
kubernetes_fabric_device_plugin: auto
kubernetes_fabric_pools: rail
kubernetes_fabric_format: configmap
kubernetes_fabric_operator_version: v26.4.1
kubernetes_fabric_openshift: false
kubernetes_fabric_image: "ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu24.04-nccl2.29.2-1-d73ec07"
kubernetes_fabric_test: "/opt/nccl-tests/build/all_reduce_perf"
kubernetes_fabric_workers: 2
kubernetes_fabric_gdr_levels: []
kubernetes_fabric_gdr_read: null
kubernetes_fabric_dmabuf: null
kubernetes_fabric_apply: false
kubernetes_fabric_run_job: false
kubernetes_fabric_timeout: 1800
kubernetes_fabric_kubectl: ["kubectl"]
