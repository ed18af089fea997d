"""Pods that use the rails: the NCCL test, and an example that fits one NUMA node."""

from __future__ import annotations

from ....module_utils._gpufabric import hardware
from ....module_utils._gpufabric.common import Data
from ..benchmark.collective import ENVIRONMENT, MPI_OFF_THE_RAILS, TEST_ARGUMENTS
from .networks import ACCOUNT, NCCL_CONF, Networks, resource
from .shape import Rail

_SSH = "-o ConnectionAttempts=10 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
_MCA = {
    **MPI_OFF_THE_RAILS,
    "btl_tcp_if_include": "eth0",
    "oob_tcp_if_include": "eth0",
    "orte_abort_timeout": "60",
    "plm_rsh_args": _SSH,
}


def nccl_jobs(networks: Networks) -> list[Data]:
    """Return an MPIJob for each GDR level that is asked for."""
    return [_job(networks, name, level) for name, level in job_levels(networks).items()]


def job_levels(networks: Networks) -> dict[str, str | None]:
    """Return, by each job's name, its NCCL_NET_GDR_LEVEL."""
    levels = networks.settings.kubernetes_fabric_gdr_levels
    return {f"nccl-test-{level.lower()}": level for level in levels} if levels else {"nccl-test": None}


def example_pod(networks: Networks) -> Data:
    shape = networks.shape
    node = shape["rails"][0]["numa"]
    rails = [rail for rail in shape["rails"] if rail["numa"] == node]
    pod = _pod(networks, rails, shape["gpus"].count(node), command=["sleep", "infinity"])
    namespace = networks.settings.kubernetes_fabric_namespace
    return resource("v1", "Pod", "one-numa-node", namespace, networks.annotations(rails), spec=pod)


def openshift_access(networks: Networks) -> list[Data]:
    """Return accounts with the privileged SCC, as the restricted one allows neither IPC_LOCK nor an sshd as root."""
    if not networks.settings.kubernetes_fabric_openshift:
        return []
    namespaces = [networks.settings.kubernetes_fabric_namespace]
    if networks.cni_installer() and "kube-system" not in namespaces:
        namespaces.append("kube-system")
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "system:openshift:scc:privileged"}
    objects = []
    for namespace in namespaces:
        subjects = [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace}]
        objects += [
            resource("v1", "ServiceAccount", ACCOUNT, namespace),
            resource(
                "rbac.authorization.k8s.io/v1", "RoleBinding", ACCOUNT, namespace, roleRef=role, subjects=subjects
            ),
        ]
    return objects


def _job(networks: Networks, name: str, level: str | None) -> Data:
    shape, settings = networks.shape, networks.settings
    slots, workers = len(shape["gpus"]), settings.kubernetes_fabric_workers
    labels = {"app.kubernetes.io/name": f"{name}-worker"}
    worker = _pod(networks, shape["rails"], slots, readinessProbe={"tcpSocket": {"port": 22}})
    # sshd needs these, and CRI-O does not give them by default.
    worker["containers"][0]["securityContext"]["capabilities"]["add"] += ["SYS_CHROOT", "AUDIT_WRITE"]
    apart = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}]
    worker["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    container = {
        "name": "launcher",
        "image": settings.kubernetes_fabric_image,
        "command": _mpirun(networks, slots * workers, level),
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}},
    }
    metadata = {"labels": labels, "annotations": networks.annotations(shape["rails"])}
    spec = {
        "slotsPerWorker": slots,
        "launcherCreationPolicy": "WaitForWorkersReady",
        "runPolicy": {
            "cleanPodPolicy": "Running",
            "backoffLimit": 0,
            "activeDeadlineSeconds": settings.kubernetes_fabric_timeout,
        },
        "mpiReplicaSpecs": {
            "Launcher": {
                "replicas": 1,
                "restartPolicy": "Never",
                "template": {"spec": {**networks.account, "containers": [container]}},
            },
            "Worker": {
                "replicas": workers,
                "restartPolicy": "Never",
                "template": {"metadata": metadata, "spec": worker},
            },
        },
    }
    return resource("kubeflow.org/v2beta1", "MPIJob", name, settings.kubernetes_fabric_namespace, spec=spec)


def _mpirun(networks: Networks, ranks: int, level: str | None) -> list[str]:
    settings = networks.settings
    switches = {
        "NCCL_NET_GDR_READ": settings.kubernetes_fabric_gdr_read,
        "NCCL_DMABUF_ENABLE": settings.kubernetes_fabric_dmabuf,
    }
    variables = {
        **ENVIRONMENT,
        "NCCL_SOCKET_IFNAME": "eth0",
        "UCX_NET_DEVICES": "eth0",
        **({"NCCL_NET_GDR_LEVEL": level} if level else {}),
        **{name: int(value) for name, value in switches.items() if value is not None},
    }
    # Ranks start in SSH sessions, which see nothing of the container's environment.
    forwarded = ["PATH", "LD_LIBRARY_PATH", *(f"{name}={value}" for name, value in variables.items())]
    return [
        "mpirun",
        "--allow-run-as-root",
        "--hostfile",
        "/etc/mpi/hostfile",
        "-np",
        str(ranks),
        "-bind-to",
        "none",
        *(word for variable in forwarded for word in ("-x", variable)),
        *(word for name, value in _MCA.items() for word in ("-mca", name, value)),
        settings.kubernetes_fabric_test,
        *TEST_ARGUMENTS,
        "-e",
        "16G",
    ]


def _pod(networks: Networks, rails: list[Rail], gpus: int, **container: object) -> Data:
    """Return a pod's spec. It is Guaranteed, with whole cores, so that the kubelet aligns it."""
    gpu = "nvidia.com/gpu" if networks.shape["gpu_vendor"] in (hardware.NVIDIA, None) else "amd.com/gpu"
    limits = {"cpu": max(gpus, 1) * 2 * networks.shape["threads"], "memory": f"{max(gpus, 1) * 16}Gi", gpu: gpus}
    main = {
        "name": "main",
        "image": networks.settings.kubernetes_fabric_image,
        **container,
        "securityContext": {"capabilities": {"add": ["IPC_LOCK"]}},
        "resources": {"limits": {name: str(amount) for name, amount in {**limits, **networks.limits(rails)}.items()}},
        "volumeMounts": [
            {"name": "shm", "mountPath": "/dev/shm"},
            *(
                {"name": "nccl-conf", "mountPath": path, "subPath": key}
                for path, key in networks.nccl_conf_keys().items()
            ),
        ],
    }
    return {
        **networks.account,
        "tolerations": [{"key": gpu, "operator": "Exists", "effect": "NoSchedule"}],
        "containers": [main],
        "volumes": [
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "16Gi"}},
            {"name": "nccl-conf", "configMap": {"name": NCCL_CONF}},
        ],
    }
