"""The path between each GPU and its rails."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import FabricPlan
from ..fabric.topology import NEAR, gigabits
from ..facts import Facts, PcieLink
from ..findings import Finding, error_if, finding
from ..probe.pci import without_console
from ..state.devices import compute_gpus, gpus_on_cpu_link, has_data_direct


def check_placement(plan: FabricPlan) -> Iterator[Finding]:
    topology, rails = plan.topology, plan.rail_addresses
    nearest = {gpu: topology.nearest(gpu, rails) for gpu in without_console(topology.functions, topology.gpus)}
    served = [gpu for gpu, (__, distance) in nearest.items() if distance in NEAR]
    for gpu, (nics, distance) in nearest.items():
        if distance == "SYS" and not any(topology.on_one_socket(gpu, nic) for nic in nics):
            message = "Its nearest rail is on another socket, so its traffic crosses the CPUs without GPUDirect."
            yield finding("gpu_far_from_nic", gpu, message, "Move a NIC to this GPU's socket, or look for a lost one.")
        elif gpu not in served and 2 * len(served) > len(nearest) and not plan.record.rails:
            message = f"It has no rail on its PCIe switch, while {len(served)} of {len(nearest)} GPUs do."
            yield finding(
                "gpu_far_from_nic", gpu, message, "Look for a lost NIC with `lspci`, and set rdma_expected_rails."
            )


def check_links(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    subjects = {**{gpu: gpu for gpu in compute_gpus(facts)}, **{port.pci: port.name for port in plan.rails if port.pci}}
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
        rate = _rate_through(lower, facts, plan)
        if is_slow or link["width"] < best["width"]:
            carries = gigabits(link if rails else {"speed": best["speed"], "width": link["width"]})
            starves_gpu = len(rails) < len(lower) and 4 * link["width"] <= best["width"]
            message = f"{whose} runs at {_link(link)} of {_link(best)}"
            message += f", which cannot carry {rate:g} Gb/s." if carries < rate else "."
            remedy = f"Reseat the card at {address}, and check the slot and riser."
            yield finding("pcie_degraded", subject, message, remedy, error_if(carries < rate or starves_gpu))
        elif rails and best != own and gigabits(best) < rate:
            message = f"{whose} is limited to {_link(best)} by its slot, which cannot carry {rate:g} Gb/s."
            remedy = (
                f"Move the card at {address} to a {_link(own)} slot, or set rdma_expected_rate to what it can carry."
            )
            yield finding("pcie_degraded", subject, message, remedy)
        elif not rails and 4 * best["width"] <= own["width"]:
            message = f"{whose} is limited to {_link(best)} by its slot, and the card can do {_link(own)}."
            remedy = f"Move the card at {address} to a wider slot, or check the BIOS's bifurcation."
            yield finding("pcie_degraded", subject, message, remedy, error_if(gigabits(best) < rate))


def _lower_ends(facts: Facts, subjects: dict[str, str]) -> dict[str, list[str]]:
    """Return the GPUs and rails behind each PCIe link, by the function at the link's lower end."""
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


def _rate_through(lower: list[str], facts: Facts, plan: FabricPlan) -> float:
    """Return the rate that a link must carry. `lower` are the GPUs and NICs beneath it."""
    if has_data_direct(facts):
        return 0  # the data takes a path of its own
    crossing = [
        port
        for port in plan.rails
        # Traffic between a GPU and a rail takes the link only if exactly one of them is beneath it.
        for gpu in (port.near_gpus or plan.topology.nearest(port.pci, compute_gpus(facts))[0] or [""])
        if port.is_active and (port.pci in lower) != (gpu in lower)
    ]
    fastest = max((port.rate or 0 for port in crossing), default=0)
    return min(fastest, plan.settings.rdma_expected_rate or fastest)


def _link(link: PcieLink) -> str:
    return f"{link['speed']:g} GT/s x{link['width']}"
