---
argument_specs:
  main:
    short_description: Write the manifests that hand the rails to pods
    description: It touches the cluster only on request.
    options:
      kubernetes_fabric_namespace:
        description: The namespace of the attachments, the nccl.conf and the jobs. It must exist.
        type: raw
        default: default
      kubernetes_fabric_attachment:
        description: >-
          C(host-device), C(ip-preserving-host-device), C(macvlan) or C(sriov). C(auto) takes the second for rails in
          VRFs, and otherwise the first.
        type: raw
        default: auto
      kubernetes_fabric_ipam:
        description: The attachments' C(ipam) section. C(<subnet>) and C(<interface>) in it stand for each rail's.
        type: raw
        default: {}
      kubernetes_fabric_cni_image:
        description: The image that installs the ip-preserving-host-device plugin.
        type: raw
        default: "ghcr.io/digitalocean-packages/ip-preserving-host-device:v1.0.0"
      kubernetes_fabric_cni_mount:
        description: Where that image expects the host's CNI directory.
        type: raw
        default: /host/opt/cni/bin
      kubernetes_fabric_device_plugin:
        description: C(shared) or C(sriov). C(auto) follows the attachment.
        type: raw
        default: auto
      kubernetes_fabric_pools:
        description: A pool for each C(rail), or for each C(numa) node.
        type: raw
        default: rail
      kubernetes_fabric_format:
        description: C(configmap), or C(nic-cluster-policy) for NVIDIA's Network Operator.
        type: raw
        default: configmap
      kubernetes_fabric_operator_version:
        description: The Network Operator's release, which names its images.
        type: raw
        default: v26.4.1
      kubernetes_fabric_openshift:
        description: Whether to add a service account with the privileged SCC, and use its CNI directory.
        type: raw
        default: false
      kubernetes_fabric_image:
        description: An image with nccl-tests, Open MPI, sshd on port 22, and NCCL 2.26.2 or newer.
        type: raw
        default: "ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu24.04-nccl2.29.2-1-d73ec07"
      kubernetes_fabric_test:
        description: The test program in that image.
        type: raw
        default: /opt/nccl-tests/build/all_reduce_perf
      kubernetes_fabric_workers:
        description: How many nodes the job spans.
        type: raw
        default: 2
      kubernetes_fabric_gdr_levels:
        description: A job for each of these values of NCCL_NET_GDR_LEVEL, such as C(PIX, PHB, SYS).
        type: raw
        default: []
      kubernetes_fabric_gdr_read:
        description: The job's NCCL_NET_GDR_READ. Unset, NCCL decides.
        type: raw
      kubernetes_fabric_dmabuf:
        description: The job's NCCL_DMABUF_ENABLE. Unset, NCCL decides.
        type: raw
      kubernetes_fabric_apply:
        description: Whether to apply the manifests.
        type: raw
        default: false
      kubernetes_fabric_run_job:
        description: Whether to submit each job, judge its log and delete it.
        type: raw
        default: false
      kubernetes_fabric_timeout:
        description: Seconds that a job may take.
        type: raw
        default: 1800
      kubernetes_fabric_kubectl:
        description: The command on the controller, with any options such as C(--context).
        type: raw
        default: ["kubectl"]
