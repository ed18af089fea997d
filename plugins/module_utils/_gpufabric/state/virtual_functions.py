"""The rails' virtual functions (VFs): which are in use, and what the sriov role has recorded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Optional, TypedDict

from .. import paths
from ..facts import Facts
from ..records import read_record


class SriovRecord(TypedDict):
    cards: list[str]  # the PCI functions that get VFs
    awaits: str  # what the next boot is to bring, or nothing
    boot: Optional[str]


def read_sriov_record(facts: Facts) -> SriovRecord | None:
    return read_record(facts, paths.SRIOV_RECORD, SriovRecord, "Delete it, and run site again.")


def vfs_in_use(facts: Facts) -> Iterator[str]:
    """Yield, in words, each VF of an RDMA card that a pod or a VM has taken."""
    devices = {device["pci"]: device for device in facts["devices"]}
    with_interface = {netdev["pci"] for netdev in facts["netdevs"].values()}
    for address, function in facts["pci"].items():
        card = function.get("physical_function")
        if not card or card not in devices or not function.get("driver"):
            continue
        lacks_interface = card in with_interface and address not in with_interface
        lacks_device = facts["exclusive_namespaces"] and address not in devices and not devices[card].get("software")
        if "vfio" in str(function["driver"]):
            yield f"the VF {address} is passed to a VM"
        elif lacks_interface or lacks_device:
            yield f"the VF {address} is in a pod"
