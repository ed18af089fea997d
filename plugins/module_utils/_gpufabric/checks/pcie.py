"""The path between each GPU and its rails."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import Plan
from ..fabric.ports import Port
from ..fabric.topology import NEAR, gigabits
from ..facts import Facts, PcieLink
from ..findings import Finding, finding
from ..state.devices import gpus_on_cpu_link, has_data_direct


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
    yield from _check_links(facts, plan, subjects)
    # A guest cannot change either, and Data Direct needs both.
    if not facts["os"]["virtual"] and not has_data_direct(facts):
        yield from _check_redirection(facts, plan, list(subjects))


def _check_links(facts: Facts, plan: Plan, subjects: dict[str, str]) -> Iterator[Finding]:
    functions, virtual = facts["pci"], facts["os"]["virtual"]
    for address, lower in _lower_ends(facts, subjects).items():
        link, own = functions[address].get("link"), functions[address].get("max_link")
        if not (link and own):
            continue
        above = functions[address]["parents"][-1:]
        # A hypervisor makes its bridges up.
        slot = functions[above[0]].get("max_link") if above and not virtual else None
        best = _common(own, slot) if slot else own
        rails = [port for port in plan.rails if port.pci in lower]
        # An idle GPU lowers its link's speed to save power.
        is_slow = link["speed"] < best["speed"] and bool(rails)
        whose = (
            "Its PCIe link" if address in subjects else f"The PCIe link above {listed(subjects[end] for end in lower)}"
        )
        subject = subjects.get(address, address)
        if is_slow or link["width"] < best["width"]:
            message = f"{whose} runs at {_link(link)} of {_link(best)}."
            yield finding(
                "pcie_degraded", subject, message, f"Reseat the card at {address}, and check the slot and riser."
            )
        elif best != own and gigabits(best) < (rate := _rate_through(address, rails, facts)):
            message = f"{whose} is held to {_link(best)} by its slot, which cannot carry {rate:g} Gb/s."
            yield finding("pcie_degraded", subject, message, f"Move the card at {address} to a {_link(own)} slot.")


def _lower_ends(facts: Facts, subjects: dict[str, str]) -> dict[str, list[str]]:
    """By the function at the lower end of each link, the GPUs and rails that hang on it."""
    ends: dict[str, list[str]] = {}
    on_cpu_link = gpus_on_cpu_link(facts)
    for address in subjects:
        # Under the root port, each switch adds its uplink and then a downstream port.
        uplinks = [] if facts["os"]["virtual"] else facts["pci"][address]["parents"][1::2]
        if address not in on_cpu_link:
            for end in (address, *uplinks):
                ends.setdefault(end, []).append(address)
    return ends


def _common(one: PcieLink, other: PcieLink) -> PcieLink:
    return {"speed": min(one["speed"], other["speed"]), "width": min(one["width"], other["width"])}


def _rate_through(address: str, rails: list[Port], facts: Facts) -> float:
    """The fastest rail whose traffic takes this link. That to a GPU under the same switch does not."""
    crossing = [port for port in rails if not any(address in facts["pci"][gpu]["parents"] for gpu in port.near_gpus)]
    return max((port.rate or 0 for port in crossing if port.is_active), default=0)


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
