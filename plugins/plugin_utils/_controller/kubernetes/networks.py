"""The objects that hand rails to pods: attachments, device-plugin pools and a pod's nccl.conf."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from ....module_utils._gpufabric import hardware, paths
from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.fabric.override import exact_list
from ....module_utils._gpufabric.settings.nccl_keys import HCA
from ....module_utils._gpufabric.settings.variables import Settings
from .shape import Rail, Shape

PRESERVING = "ip-preserving-host-device"
IB_SRIOV = "ib-sriov"
VF_ATTACHMENTS = ("sriov", IB_SRIOV)
NCCL_CONF = "gpufabric-nccl-conf"
ACCOUNT = "gpufabric"
_CNI_STATE = f"/var/lib/cni/{PRESERVING}"
_SHARES = 100


def resource(
    api: str, kind: str, name: str, namespace: str | None, annotations: Data | None = None, **body: object
) -> Data:
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    labels = {"labels": {"app.kubernetes.io/managed-by": "gpufabric.rdma"}}
    return {
        "apiVersion": api,
        "kind": kind,
        "metadata": {**{key: value for key, value in metadata.items() if value}, **labels},
        **body,
    }


@dataclass
class Networks:
    shape: Shape
    settings: Settings

    @property
    def attachment(self) -> str | None:
        """Return the kind of CNI plugin.

        None on InfiniBand without VFs, where a pod needs the devices and no interface.
        """
        chosen = self.settings.kubernetes_fabric_attachment
        # In exclusive namespaces, only a plugin that moves a VF's RDMA device lets a pod see it.
        moves_vfs = self.shape["exclusive_namespaces"] and all(rail["has_vfs"] for rail in self.shape["rails"])
        if not self.shape["roce"]:
            return IB_SRIOV if moves_vfs else None
        if chosen != "auto":
            return chosen
        if moves_vfs and not self.has_bonds:
            return "sriov"
        if self.has_bonds:
            return "macvlan"
        return PRESERVING if self.shape["rails"][0]["in_vrf"] else "host-device"

    @property
    def plugin(self) -> str:
        chosen = self.settings.kubernetes_fabric_device_plugin
        if chosen != "auto":
            return chosen
        return "sriov" if self.attachment in VF_ATTACHMENTS else "shared"

    @property
    def has_bonds(self) -> bool:
        return any(rail["members"] for rail in self.shape["rails"])

    @property
    def gives_vfs(self) -> bool:
        """Return whether pods get virtual functions.

        The SR-IOV plugin offers a function whole only while it has no VFs.
        """
        has_vfs = any(rail["has_vfs"] for rail in self.shape["rails"])
        return self.attachment in VF_ATTACHMENTS or (self.plugin == "sriov" and has_vfs)

    @property
    def ports(self) -> list[str] | None:
        """Return the names of a pod's ports, or None if they differ by host or are a VF's."""
        names = [rail["port"] for rail in self.shape["rails"] if rail["port"]]
        return names if len(names) == len(self.shape["rails"]) and not self.gives_vfs else None

    @property
    def account(self) -> Data:
        """Return a pod's part in `workloads.openshift_access`."""
        return {"serviceAccountName": ACCOUNT} if self.settings.kubernetes_fabric_openshift else {}

    def pool(self, rail: Rail) -> str:
        by_rail = self.settings.kubernetes_fabric_pools == "rail"
        return re.sub(r"\W", "_", rail["interface"]) if by_rail else f"numa{rail['numa']}"

    def annotations(self, rails: list[Rail]) -> Data:
        wanted = ",".join(f"{dns_name(rail)}@{rail['interface']}" for rail in rails)
        return {"k8s.v1.cni.cncf.io/networks": wanted} if self.attachment else {}

    def limits(self, rails: list[Rail]) -> dict[str, int]:
        """Return the resources that a pod asks for. One share of a shared pool gives all its devices."""
        pools = [self.pool(rail) for rail in rails]
        return {f"rdma/{pool}": pools.count(pool) if self.plugin == "sriov" else 1 for pool in pools}

    def attachments(self) -> list[Data]:
        return [self._attachment(rail) for rail in self.shape["rails"] if self.attachment]

    def device_plugin(self) -> Data:
        pools: dict[str, list[Rail]] = {}
        for rail in self.shape["rails"]:
            pools.setdefault(self.pool(rail), []).append(rail)
        shared = self.plugin == "shared"
        entries = [
            {
                "resourceName": pool,
                "resourcePrefix": "rdma",
                **({"rdmaHcaMax": _SHARES} if shared else {}),
                "selectors": self._selectors(rails),
            }
            for pool, rails in pools.items()
        ]
        # An update would empty the pool of a rail that a pod has taken.
        config = json.dumps(
            {"periodicUpdateInterval": 0, "configList": entries} if shared else {"resourceList": entries}, indent=2
        )
        if self.settings.kubernetes_fabric_format == "configmap":
            name = "rdma-devices" if shared else "sriovdp-config"
            return resource("v1", "ConfigMap", name, "kube-system", data={"config.json": config})
        component = {
            "image": "k8s-rdma-shared-dev-plugin" if shared else "sriov-network-device-plugin",
            "repository": "nvcr.io/nvidia/mellanox",
            "version": f"network-operator-{self.settings.kubernetes_fabric_operator_version}",
            "config": config,
        }
        spec = {"rdmaSharedDevicePlugin" if shared else "sriovDevicePlugin": component}
        return resource("mellanox.com/v1alpha1", "NicClusterPolicy", "nic-cluster-policy", None, spec=spec)

    def nccl_conf(self) -> Data:
        """Return a pod's nccl.conf. It has no GID index or range, as a pod has a GID table of its own."""
        named = {HCA: exact_list(self.ports)} if self.ports else {}
        keys = {**named, **self.shape["nccl"], "NCCL_SOCKET_IFNAME": "eth0"}
        text = "".join(f"{key}={value}\n" for key, value in keys.items())
        data = {"nccl.conf": text, **{_key_of(path): content for path, content in self.shape["files"].items()}}
        return resource("v1", "ConfigMap", NCCL_CONF, self.settings.kubernetes_fabric_namespace, data=data)

    def nccl_conf_keys(self) -> dict[str, str]:
        """Return, by each path in a pod, the key of that ConfigMap which goes there."""
        keys = {paths.NCCL_CONF: "nccl.conf"}
        if self.shape["gpu_vendor"] == hardware.AMD:
            keys[paths.RCCL_CONF] = "nccl.conf"
        return {**keys, **{path: _key_of(path) for path in self.shape["files"]}}

    def cni_installer(self) -> list[Data]:
        if self.attachment != PRESERVING:
            return []
        settings, labels = self.settings, {"app.kubernetes.io/name": PRESERVING}
        container = {
            "name": "install",
            "image": settings.kubernetes_fabric_cni_image,
            "securityContext": {"privileged": True},
            "volumeMounts": [
                {"name": "cni", "mountPath": settings.kubernetes_fabric_cni_mount},
                {"name": "state", "mountPath": _CNI_STATE},
            ],
        }
        directory = "/var/lib/cni/bin" if settings.kubernetes_fabric_openshift else "/opt/cni/bin"
        pod = {
            **self.account,
            "hostNetwork": True,
            "tolerations": [{"operator": "Exists"}],
            "containers": [container],
            "volumes": [
                {"name": "cni", "hostPath": {"path": directory}},
                {"name": "state", "hostPath": {"path": _CNI_STATE, "type": "DirectoryOrCreate"}},
            ],
        }
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        return [resource("apps/v1", "DaemonSet", f"{PRESERVING}-cni", "kube-system", spec=spec)]

    def _selectors(self, rails: list[Rail]) -> Data:
        if self.plugin == "shared":
            # It knows only the interfaces of PCI functions, and so no bond.
            return {"ifNames": [name for rail in rails for name in rail["members"] or [rail["interface"]]]}
        if self.gives_vfs:
            return {"pfNames": [rail["interface"] for rail in rails], "isRdma": True}
        return {"pciAddresses": [rail["pci"] for rail in rails], "isRdma": True}

    def _attachment(self, rail: Rail) -> Data:
        config: Data = {"cniVersion": "0.3.1", "name": dns_name(rail), "type": self.attachment}
        if self.attachment == "macvlan":
            config.update(master=rail["addressed"] or rail["interface"], mode="bridge", mtu=rail["mtu"] or 0)
        elif self.attachment == IB_SRIOV:
            config["rdmaIsolation"] = True
        elif self.attachment != "sriov":
            config["device"] = rail["interface"]
        if self.settings.kubernetes_fabric_ipam and self.attachment != PRESERVING:
            ipam = json.dumps(self.settings.kubernetes_fabric_ipam).replace("<interface>", rail["interface"])
            if "<subnet>" in ipam and not rail["subnet"]:
                raise InputError(
                    f"The hosts share no subnet on {rail['interface']}. Take <subnet> out of kubernetes_fabric_ipam."
                )
            config["ipam"] = json.loads(ipam.replace("<subnet>", str(rail["subnet"])))
        if self.attachment == "sriov" and self.shape["exclusive_namespaces"]:
            chain = {key: config.pop(key) for key in ("cniVersion", "name")}
            config = {**chain, "plugins": [config, {"type": "rdma"}]}
        takes_vf = self.attachment in VF_ATTACHMENTS
        pool = {"k8s.v1.cni.cncf.io/resourceName": f"rdma/{self.pool(rail)}"} if takes_vf else None
        namespace, spec = self.settings.kubernetes_fabric_namespace, {"config": json.dumps(config)}
        return resource("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", dns_name(rail), namespace, pool, spec=spec)


def dns_name(rail: Rail) -> str:
    return "roce-net-" + re.sub(r"[^a-z0-9]+", "-", rail["interface"].lower()).strip("-")


def _key_of(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", path).strip("-.")
