"""ACS and the IOMMU: whether they stand between GPUs and NICs, and whether ACS can be turned off at no cost."""

from __future__ import annotations

from ..fabric.plan import FabricPlan
from ..fabric.topology import NEAR
from ..facts import Facts
from ..state import devices


def nics(facts: Facts, plan: FabricPlan) -> list[str]:
    """Return the rails' PCI addresses. Before the NICs have a driver, those that share a switch with a GPU stand in."""
    if plan.ports:
        return plan.rail_addresses
    return [nic for nic in devices.nvidia_nics(facts) if plan.topology.near_gpus(nic)]


def switch_bridges(facts: Facts, plan: FabricPlan) -> list[str]:
    """Return the bridges between each GPU and the NICs on its PCIe switch. Only there does redirection cost speed."""
    return plan.topology.bridges_to_nearest(nics(facts, plan), NEAR)


def iommu_translates(facts: Facts, plan: FabricPlan) -> bool | None:
    """Return whether the IOMMU translates addresses for the GPUs or rails.

    None stands for a kernel before 5.11, which does not show the mode.
    """
    functions = [facts["pci"][address] for address in (*plan.topology.gpus, *nics(facts, plan))]
    if any((function.get("iommu") or "").startswith("DMA") for function in functions):
        return True
    is_hidden = any("iommu_group" in function and not function.get("iommu") for function in functions)
    return None if is_hidden and not facts["boot"]["passthrough_active"] else False


def can_be_changed(facts: Facts) -> bool:
    """Return whether ACS and the IOMMU can be changed on this host.

    A guest can change neither ACS nor the IOMMU, and Data Direct needs both.
    """
    return not facts["os"]["virtual"] and not devices.has_data_direct(facts)


def reason_to_keep_acs(facts: Facts, plan: FabricPlan) -> str | None:
    """Return why `host_tuning_acs=auto` leaves redirection on."""
    is_isolating = any(
        each.get("physical_function") or each.get("driver") == "vfio-pci" for each in facts["pci"].values()
    )
    if facts.get("isolates_devices") or is_isolating or plan.settings.sriov_vfs:
        return "it isolates this host's virtual functions or VFIO devices"
    if iommu_translates(facts, plan) is not False and not plan.settings.host_tuning_iommu_passthrough:
        return "the IOMMU is not in passthrough"
    if facts["boot"].get("lockdown"):
        return "the kernel is locked down, and refuses writes to PCI configuration space"
    return None
