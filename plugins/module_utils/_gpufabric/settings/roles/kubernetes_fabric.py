"""The variables of the kubernetes_fabric role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, list_of, matching, text

_image = matching(r"[\w][\w./:@-]*", "a container image's name")


@dataclass(frozen=True)
class KubernetesFabricVariables:
    kubernetes_fabric_namespace: str = variable(
        "default",
        matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "a namespace's name"),
        "The namespace of the attachments, the nccl.conf and the jobs. It must exist.",
    )
    kubernetes_fabric_attachment: str = variable(
        "auto",
        choice("auto", "host-device", "ip-preserving-host-device", "macvlan", "sriov"),
        "The CNI plugin that gives a pod its rails. `auto` is `sriov` for rails with VFs in exclusive namespaces,"
        " `ip-preserving-host-device` for rails in VRFs, `macvlan` for bonds, and otherwise `host-device`.",
    )
    kubernetes_fabric_ipam: dict[str, object] = variable(
        {}, values.mapping, "The attachments' `ipam` section. `<subnet>` and `<interface>` in it stand for each rail's."
    )
    kubernetes_fabric_cni_image: str = variable(
        "ghcr.io/digitalocean-packages/ip-preserving-host-device:v1.0.0",
        _image,
        "The image that installs the ip-preserving-host-device plugin.",
    )
    kubernetes_fabric_cni_mount: str = variable(
        "/host/opt/cni/bin", values.file_path, "Where `kubernetes_fabric_cni_image` expects the host's CNI directory."
    )
    kubernetes_fabric_device_plugin: str = variable(
        "auto", choice("auto", "shared", "sriov"), "The device plugin to configure. `auto` follows the attachment."
    )
    kubernetes_fabric_pools: str = variable(
        "rail", choice("rail", "numa"), "Whether there is a resource pool for each rail or for each NUMA node."
    )
    kubernetes_fabric_format: str = variable(
        "configmap",
        choice("configmap", "nic-cluster-policy"),
        "How the device plugin is configured. `nic-cluster-policy` is for NVIDIA's Network Operator.",
    )
    kubernetes_fabric_operator_version: str = variable(
        "v26.4.1",
        matching(r"v[0-9][\w.-]*", "a release, such as v26.4.1"),
        "The Network Operator's release, which names its images.",
    )
    kubernetes_fabric_openshift: bool = variable(
        False, boolean, "Whether to add a service account with the privileged SCC, and use its CNI directory."
    )
    kubernetes_fabric_image: str = variable(
        "ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu24.04-nccl2.29.2-1-d73ec07",
        _image,
        "An image with nccl-tests, Open MPI, sshd on port 22, and NCCL 2.26.2 or newer.",
    )
    kubernetes_fabric_test: str = variable(
        "/opt/nccl-tests/build/all_reduce_perf", text, "The test program in `kubernetes_fabric_image`."
    )
    kubernetes_fabric_workers: int = variable(2, integer(2), "How many nodes the job spans.")
    kubernetes_fabric_gdr_levels: tuple[str, ...] = variable(
        [], list_of(values.gdr_level), "A job for each of these values of NCCL_NET_GDR_LEVEL, such as `PIX, PHB, SYS`."
    )
    kubernetes_fabric_gdr_read: bool | None = variable(
        None, boolean, "The job's NCCL_NET_GDR_READ. Unset, NCCL decides."
    )
    kubernetes_fabric_dmabuf: bool | None = variable(
        None, boolean, "The job's NCCL_DMABUF_ENABLE. Unset, NCCL decides."
    )
    kubernetes_fabric_apply: bool = variable(False, boolean, "Whether to apply the manifests.")
    kubernetes_fabric_run_job: bool = variable(
        False, boolean, "Whether to submit each job, judge its log and delete it."
    )
    kubernetes_fabric_timeout: int = variable(1800, integer(1), "Seconds that a job may take.")
    kubernetes_fabric_kubectl: tuple[str, ...] = variable(
        ["kubectl"], values.words, "The command on the controller, with any options such as `--context`."
    )
