"""Which GPU, GID and methods each rail is tested with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..common import listed, version_of
from ..fabric import amd, nccl_model
from ..fabric.job import job_settings
from ..fabric.partition import index_on
from ..fabric.plan import FabricPlan
from ..fabric.ports import Port
from ..fabric.topology import DISTANCES
from ..facts import Facts
from ..hardware import ETHERNET
from ..lookups import is_vrf
from ..settings.nccl_keys import TOPO_FILE
from ..state import amdgpu, devices, stack
from ..state.reboot import stale_modules
from .model import DMABUF, HOST, PEERMEM, Target

_DATA_DIRECT = "NCCL_IB_DATA_DIRECT"


def reason_not_to_test(facts: Facts, plan: FabricPlan) -> str | None:
    """Return why the self-test cannot run. Whether the host is busy is asked on the host, at the last moment."""
    if stale := stale_modules(facts):
        return f"a reboot is required: {listed(stale.values())}"
    if "gpu_query" in facts and facts["gpu_query"]["failure"]:
        return "the GPUs' driver does not answer"
    return None if choose_targets(facts, plan) else "no rail is ready"


def choose_targets(facts: Facts, plan: FabricPlan) -> list[Target]:
    """Pair each rail with a GPU as NCCL would. A rail that is down, lent or without a GID has a finding of its own."""
    environment = job_settings(facts, plan).environment
    gpus = [] if reason_to_skip_gpus(facts) else _usable_gpus(facts)
    taken: Counter[str] = Counter()
    targets: list[Target] = []
    for port in plan.rails:
        gid = plan.gids.targets.get(port)
        if not port.is_active or (port.link_layer == ETHERNET and gid is None):
            continue
        nearest = plan.topology.nearest(port.pci, gpus)[0] or gpus
        within_reach = [gpu for gpu in nearest if _uses_gpudirect(facts, plan, environment, gpu, port)]
        gpu = min(within_reach, key=lambda address: taken[address], default=None)
        taken.update([gpu] if gpu else [])
        targets.append(
            {
                "device": port.device,
                "port": port.number,
                "gid_index": gid.index if gid else None,
                "pkey_index": 0 if gid else max(0, index_on(port, environment)),
                "gpu": gpu,
                "methods": [HOST, *_gpu_methods(facts, environment)] if gpu else [HOST],
            }
        )
        if gpu in amd.gpus(facts):
            targets[-1]["hip_library"] = facts["job_needs"]["hip_library"]
    return targets


def reason_to_skip_gpus(facts: Facts) -> str | None:
    if devices.has_mig(facts):
        return "MIG is on, so CUDA lists no whole GPU"
    if facts.get("job_needs", {}).get("driver_in_container"):
        return "the driver's libraries are in a container"
    if devices.has_amd_gpus(facts) and "hip_library" not in facts.get("job_needs", {}):
        return "the host has no HIP library, libamdhip64"
    return None


def untested(facts: Facts, plan: FabricPlan) -> Iterator[str]:
    """Yield what a job would use and the self-test cannot try."""
    if reason := reason_to_skip_gpus(facts):
        yield f"writes to GPU memory ({reason})"
    elif devices.has_data_direct(facts) and nccl_model.integer(job_settings(facts, plan).environment, _DATA_DIRECT, 1):
        yield "writes through Data Direct"


def rails_that_cannot_loop(facts: Facts, plan: FabricPlan) -> set[str]:
    """Return the rails that cannot reach their own address.

    Before OFED 25.10 and Linux 6.18, a rail in a VRF cannot reach its own address.
    """
    ofed, kernel = facts["ofed"]["version"], facts["kernel"]["running"] or ""
    if version_of(ofed) >= (25, 10) if ofed else version_of(kernel) >= (6, 18):
        return set()
    netdevs = facts["netdevs"]
    in_vrf = {name for name, netdev in netdevs.items() if is_vrf(facts, netdev["master"])}
    in_vrf |= {lower for netdev in netdevs.values() if netdev["kind"] == "vrf" for lower in netdev["lowers"]}
    return {port.name for port in plan.rails if port.netdevs & in_vrf}


def _uses_gpudirect(facts: Facts, plan: FabricPlan, environment: nccl_model.Environment, gpu: str, port: Port) -> bool:
    """Return whether NCCL would use GPUDirect between this GPU and this port.

    Beyond its level NCCL copies through host memory, and the driver may refuse the pair.
    """
    level, distance = nccl_model.gdr_level(environment), plan.topology.distance(gpu, port.pci)
    if level == "LOC":
        return False
    if distance is None or TOPO_FILE in environment or facts.get("nccl_topology_files"):
        return True
    if gpu in devices.gpus_on_cpu_link(facts) and distance != "SYS":
        return True
    return DISTANCES.index(distance) <= DISTANCES.index(level)


def _usable_gpus(facts: Facts) -> list[str]:
    if not devices.can_have_gpudirect(facts):
        return amdgpu.compute_gpus(facts)
    unfit = devices.geforce_gpus(facts)
    gpus = devices.nvidia_compute_gpus(facts)
    return [gpu for gpu in gpus if gpu not in unfit and facts["pci"][gpu].get("driver") != "vfio-pci"]


def _gpu_methods(facts: Facts, environment: nccl_model.Environment) -> list[str]:
    if devices.has_only_other_gpus(facts):
        if nccl_model.integer(environment, amd.DMABUF_KEY, 0) and facts["job_needs"].get("has_p2p_dmabuf"):
            return [DMABUF]
        return [] if amd.lacks_peer_memory(facts) else [PEERMEM]
    takes_dmabuf = not stack.dmabuf_obstacles(facts) and nccl_model.integer(environment, "NCCL_DMABUF_ENABLE", 1) != 0
    return [method for method, is_used in {PEERMEM: stack.runs_peermem(facts), DMABUF: takes_dmabuf}.items() if is_used]
