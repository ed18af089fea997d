"""Whether the chosen attachment and device plugin can work with these hosts."""

from __future__ import annotations

from ....module_utils._gpufabric.common import InputError
from .networks import IB_SRIOV, PRESERVING, VF_ATTACHMENTS, Networks, dns_name


def review(networks: Networks) -> list[str]:
    """Return what may not work as meant. What cannot work at all is raised."""
    for fault, applies in _faults(networks).items():
        if applies:
            raise InputError(fault)
    return [warning for warning, applies in _warnings(networks).items() if applies]


def _faults(networks: Networks) -> dict[str, bool]:
    shape, attachment, is_sriov = networks.shape, networks.attachment, networks.plugin == "sriov"
    return {
        "kubernetes_fabric_attachment is for RoCE, and these rails are InfiniBand. Unset it.": (
            not shape["roce"] and networks.settings.kubernetes_fabric_attachment != "auto"
        ),
        "An sriov attachment needs its VF from the SR-IOV plugin. Unset kubernetes_fabric_device_plugin.": (
            attachment in VF_ATTACHMENTS and not is_sriov
        ),
        "Two rails differ only in case or punctuation, which Kubernetes names cannot. Rename one.": (
            len(set(map(dns_name, shape["rails"]))) < len(shape["rails"])
        ),
        "Linux does not move a bond into a pod, so bonded rails need macvlan and the shared plugin. Unset"
        " kubernetes_fabric_attachment and kubernetes_fabric_device_plugin.": (
            networks.has_bonds and (is_sriov or attachment not in (None, "macvlan"))
        ),
        f"The rails have VFs, so the SR-IOV plugin would give a pod a VF's device and {attachment} another function's"
        " interface. Set kubernetes_fabric_attachment=sriov, or take the shared plugin.": (
            networks.gives_vfs and attachment not in (None, *VF_ATTACHMENTS)
        ),
        "The SR-IOV plugin finds whole functions by PCI address, and those differ between the hosts. Take the shared"
        " plugin, or render each kind of host separately with --limit.": (
            is_sriov and not networks.gives_vfs and not all(rail["pci"] for rail in shape["rails"])
        ),
    }


def _warnings(networks: Networks) -> dict[str, bool]:
    shape, settings, attachment = networks.shape, networks.settings, networks.attachment
    return {
        f"With {attachment} a pod's rail has no routable GID. Set kubernetes_fabric_ipam.": (
            not settings.kubernetes_fabric_ipam and attachment not in (None, PRESERVING, IB_SRIOV)
        ),
        "A pool for each NUMA node may give an attachment another rail's VF. Set kubernetes_fabric_pools=rail.": (
            attachment in VF_ATTACHMENTS and settings.kubernetes_fabric_pools == "numa"
        ),
        "A rail has no VFs, so its pool stays empty. Set sriov_vfs, and run site.": (
            networks.gives_vfs and not all(rail["has_vfs"] for rail in shape["rails"])
        ),
        "A host has not loaded ib_umad, without which the shared plugin's pools stay empty. Have it loaded at boot.": (
            networks.plugin == "shared" and not shape["has_umad"]
        ),
        "A host keeps RDMA devices in exclusive namespaces, where the shared plugin exits. Load ib_core with"
        " netns_mode=1.": networks.plugin == "shared" and shape["exclusive_namespaces"],
    }
