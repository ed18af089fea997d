"""The path between each GPU and its rails."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import Plan
from ..fabric.topology import NEAR
from ..facts import Facts, PcieLink
from ..findings import Finding, finding
from ..state.devices import has_data_direct


def check_placement(plan: Plan) -> Iterator[Finding]:
    topology, rails = plan.topology, plan.rail_addresses
    nearest = {gpu: topology.nearest(gpu, rails) for gpu in topology.gpus}
    served = [gpu for gpu, (_, distance) in nearest.items() if distance in NEAR]
    for gpu, (nics, distance) in nearest.items():
        if distance == "SYS" and not any(topology.on_one_socket(gpu, nic) for nic in nics):
            message = "Its nearest rail is on another socket, so its traffic crosses the CPUs without GPUDirect."
            yield finding("gpu_far_from_nic", gpu, message, "Move a NIC to this GPU's socket, or look for a lost one.")
        elif gpu not in served and 2 * len(served) > len(nearest) and not plan.record.rails:
            message = f"It has no rail on its PCIe switch, while {len(served)} of {len(nearest)} GPUs do."
            yield finding(
                "gpu_far_from_nic", gpu, message, "Look for a lost NIC with `lspci`, and set rdma_expected_rails."
            )


def check_pcie(facts: Facts, plan: Plan) -> Iterator[Finding]:
    subjects = {**{gpu: gpu for gpu in plan.topology.gpus}, **{port.pci: port.name for port in plan.rails if port.pci}}
    for address, subject in subjects.items():
        link, best = facts["pci"][address].get("link"), facts["pci"][address].get("max_link")
        if not (link and best):
            continue
        # An idle GPU lowers its link speed to save power.
        is_slow = link["speed"] < best["speed"] and address not in plan.topology.gpus
        if is_slow or link["width"] < best["width"]:
            message = f"Its PCIe link runs at {_link(link)} of {_link(best)}."
            yield finding(
                "pcie_degraded", subject, message, f"Reseat the card at {address}, and check the slot and riser."
            )
    # A guest cannot change either, and Data Direct needs both.
    if not facts["os"]["virtual"] and not has_data_direct(facts):
        yield from _check_redirection(facts, plan, list(subjects))


def _check_redirection(facts: Facts, plan: Plan, endpoints: list[str]) -> Iterator[Finding]:
    bridges = {
        bridge: facts["pci"][bridge].get("acs_redirect")
        for bridge in plan.topology.bridges_to_nearest(plan.rail_addresses)
    }
    redirecting = [bridge for bridge, state in bridges.items() if state]
    if redirecting:
        message = "ACS sends traffic between GPU and NIC up to the CPU, which slows or stops GPUDirect."
        yield finding(
            "acs_enabled", listed(redirecting), message, "Turn ACS off in the BIOS, or set host_tuning_acs=true."
        )
    if None in bridges.values():
        message = "ACS is unknown: the extended config space of a bridge between GPU and NIC cannot be read."
        yield finding("acs_unknown", "host", message, "Run as root on the live host.")
    if any((facts["pci"][address].get("iommu") or "").startswith("DMA") for address in endpoints):
        message = "The IOMMU translates the addresses of GPUs or rails, which can slow or hang GPUDirect."
        yield finding("iommu_translating", "host", message, "Set host_tuning_iommu_passthrough=true.")


def _link(link: PcieLink) -> str:
    return f"{link['speed']:g} GT/s x{link['width']}"
