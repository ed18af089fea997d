"""Whether NCCL would use the GPUDirect that the host has."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.job import JobSettings
from ..fabric.plan import FabricPlan
from ..fabric.topology import DISTANCES
from ..facts import Facts
from ..findings import Finding, finding
from ..settings.nccl_keys import GDR_LEVEL
from ..state import devices, stack

_COPIES = "NCCL copies through host memory"
_SMALL_BAR1_MIB = 8192  # every GPU with GPUDirect that is sold for jobs has more memory than this


def check_gdr(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    if geforce := devices.geforce_gpus(facts):
        message = f"GeForce cards have no GPUDirect RDMA, so {_COPIES}."
        yield finding("gpudirect_unsupported", listed(geforce), message, "Use other GPUs, or waive this finding.")
    if not (plan.rails and devices.nvidia_gpus(facts) and devices.can_have_gpudirect(facts)):
        return
    environment, settings = job.environment, plan.settings
    level = nccl_model.gdr_level(environment)
    causes = {
        GDR_LEVEL: level == "LOC",
        "NCCL_NET_GDR_READ": nccl_model.integer(environment, "NCCL_NET_GDR_READ", 1) == 0,
        "NCCL_DMABUF_ENABLE": nccl_model.integer(environment, "NCCL_DMABUF_ENABLE", 1) == 0
        and not stack.runs_peermem(facts),
    }
    asked = {GDR_LEVEL: settings.nccl_net_gdr_level, **settings.nccl_settings}
    for key, applies in causes.items():
        if not applies:
            continue
        source, message = job.sources[key], f"With {key}={environment[key]}, {_COPIES}."
        if asked.get(key) == environment[key]:
            yield finding("gpudirect_off", source, message, "None needed, as your variables ask for that.", "info")
        else:
            yield finding("nccl_misconfigured", source, message, f"Remove {key} from {source}.")
    yield from _check_bar1(facts)
    yield from _check_peermem_is_seen(facts, plan)
    if level != "LOC" and not _has_topology_file(facts, environment):
        yield from _check_distances(facts, plan, environment, level)


def _check_bar1(facts: Facts) -> Iterator[Finding]:
    exempt = (*devices.gpus_on_cpu_link(facts), *devices.geforce_gpus(facts))
    for gpu in devices.nvidia_compute_gpus(facts):
        size = facts["pci"][gpu].get("bar1_mib")
        if size and size <= _SMALL_BAR1_MIB and gpu not in exempt:
            message = f"Its BAR1 is {size} MiB, and NICs cannot register more of its memory than that in all."
            remedy = "Turn Resizable BAR on in the BIOS, or switch the GPU to compute mode, if it has either."
            yield finding("bar1_small", gpu, message, remedy)


def _check_peermem_is_seen(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    peers = facts.get("job_needs", {}).get("memory_peers")
    is_only_path = stack.runs_peermem(facts) and stack.dmabuf_obstacles(facts)
    is_unseen = peers is not None and not any(name.startswith("nv_mem") for name in peers)
    if is_only_path and is_unseen and plan.settings.nccl_min_version < nccl_model.SEES_PEERMEM_MODULE_SINCE:
        message = f"Before 2.23, {_COPIES}: it looks for peermem only in /sys/kernel/mm/memory_peers, which lacks it."
        remedy = "Use the open driver, which has DMA-BUF. If no job has an older NCCL, set nccl_min_version=2.23."
        yield finding("gpudirect_off", "nvidia_peermem", message, remedy)


def _check_distances(
    facts: Facts, plan: FabricPlan, environment: nccl_model.Environment, level: str
) -> Iterator[Finding]:
    topology = plan.topology
    # A NIC on the CPU to which a GPU has a link of its own can count as near. Blackwell's trays need a new NCCL anyway.
    by_default = plan.settings.nccl_min_version >= nccl_model.C2C_IS_NEAR_SINCE or devices.has_imex(facts)
    uses_cpu_link = nccl_model.integer(environment, "NCCL_NET_GDR_C2C", int(by_default)) != 0 and level != "PIX"
    excused = devices.gpus_on_cpu_link(facts) if uses_cpu_link else []
    too_far = {}
    for gpu in devices.nvidia_compute_gpus(facts):
        nics, distance = topology.nearest(gpu, plan.rail_addresses)
        crosses_sockets = distance == "SYS" and not any(topology.on_one_socket(gpu, nic) for nic in nics)
        # gpu_far_from_nic names those that cross sockets.
        if (
            distance
            and not crosses_sockets
            and gpu not in excused
            and DISTANCES.index(distance) > DISTANCES.index(level)
        ):
            too_far[gpu] = distance
    if too_far:
        needed = max(too_far.values(), key=DISTANCES.index)
        message = f"The nearest rail is at {needed}, and beyond {level} {_COPIES}."
        remedy = f"Set nccl_net_gdr_level={needed} if the benchmark is faster with it"
        if not by_default and set(too_far) <= set(devices.gpus_on_cpu_link(facts)):
            remedy += ", or nccl_min_version=2.27 if no job has an older NCCL"
        if facts["os"]["virtual"]:
            remedy += ", or name the provider's topology file as NCCL_TOPO_FILE in nccl_settings"
        yield finding("gpudirect_off", listed(too_far), message, f"{remedy}.")


def _has_topology_file(facts: Facts, environment: nccl_model.Environment) -> bool:
    """Return whether NCCL has a topology file, whose distances it then uses in place of the host's."""
    named = environment.get("NCCL_TOPO_FILE")
    existing = facts.get("nccl_topology_files", [named] if named else [])
    return named in existing if named else bool(existing)
