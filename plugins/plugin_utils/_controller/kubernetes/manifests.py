"""Every file of the kubernetes playbook."""

from __future__ import annotations

from ....module_utils._gpufabric.common import Data
from . import workloads
from .networks import Networks


def manifests(networks: Networks) -> dict[str, list[Data]]:
    """Return the manifests by path. The kustomization lists what stays in the cluster; jobs are run by hand."""
    lasting = {
        "openshift.yaml": workloads.openshift_access(networks),
        "cni-installer.yaml": networks.cni_installer(),
        "attachments.yaml": networks.attachments(),
        "device-plugin.yaml": [networks.device_plugin()],
        "nccl-conf.yaml": [networks.nccl_conf()],
    }
    files = {path: objects for path, objects in lasting.items() if objects}
    kustomization = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": list(files)}
    jobs = workloads.nccl_jobs(networks) if networks.shape["gpus"] else []
    return {
        **files,
        "kustomization.yaml": [kustomization],
        **{f"jobs/{job['metadata']['name']}.yaml": [job] for job in jobs},
        "examples/one-numa-node.yaml": [workloads.example_pod(networks)],
    }
