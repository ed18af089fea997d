"""Which GPU, GID and methods each rail is tested with."""

from __future__ import annotations

from collections import Counter

from ..common import listed
from ..fabric import nccl_model
from ..fabric.job import job_settings
from ..fabric.plan import Plan
from ..fabric.ports import ETHERNET
from ..facts import Facts
from ..state import devices, stack
from ..state.reboot import stale_modules
from .model import DMABUF, HOST, PEERMEM, Target


def reason_not_to_test(facts: Facts, plan: Plan) -> str | None:
    """Of a host that runs the judged kernel. Whether it is busy is asked on the host, at the last moment."""
    if stale := stale_modules(facts):
        return f"a reboot is owed: {listed(stale.values())}"
    if "gpu_query" in facts and facts["gpu_query"]["failure"]:
        return "the GPUs' driver does not answer"
    return None if choose_targets(facts, plan) else "no rail is ready"


def choose_targets(facts: Facts, plan: Plan) -> list[Target]:
    """A rail that is down, lent or without a GID has a finding of its own, and is left out."""
    gpus = _usable_gpus(facts)
    pkey_index = nccl_model.integer(job_settings(facts, plan).environment, "NCCL_IB_PKEY", 0)
    taken: Counter[str] = Counter()
    targets: list[Target] = []
    for port in plan.rails:
        gid = plan.gids.targets.get(port)
        if not port.is_active or (port.link_layer == ETHERNET and gid is None):
            continue
        nearest = plan.topology.nearest(port.pci, gpus)[0] or gpus
        gpu = min(nearest, key=lambda address: taken[address], default=None)
        taken.update([gpu] if gpu else [])
        targets.append(
            {
                "device": port.device,
                "port": port.number,
                "gid_index": gid.index if gid else None,
                "pkey_index": 0 if gid else pkey_index,
                "gpu": gpu,
                "methods": [HOST, *_gpu_methods(facts)] if gpu else [HOST],
            }
        )
    return targets


def _usable_gpus(facts: Facts) -> list[str]:
    if not devices.can_have_gpudirect(facts):
        return []
    unfit = devices.geforce_gpus(facts)
    return [
        gpu for gpu in devices.nvidia_gpus(facts) if gpu not in unfit and facts["pci"][gpu].get("driver") != "vfio-pci"
    ]


def _gpu_methods(facts: Facts) -> list[str]:
    available = {PEERMEM: stack.runs_peermem(facts), DMABUF: not stack.dmabuf_obstacles(facts)}
    return [method for method, is_there in available.items() if is_there]
