"""NUMA alignment in the kubelet, and the node's labels."""

from __future__ import annotations

import re
from collections import Counter

from .. import paths
from ..common import Data, InputError
from ..fabric.plan import make_plan
from ..fabric.ports import ETHERNET
from ..kubernetes import kubelet_config
from ..settings import Settings
from . import state
from .step import Step


def files_to_read(settings: Settings) -> list[str]:
    """The configuration, its copy from before a change that is under way, and the two checkpoints."""
    config, root = settings.kubelet_topology_config, settings.kubelet_topology_root_dir
    return [config, f"{config}.before-gpufabric", f"{root}/cpu_manager_state", f"{root}/memory_manager_state"]


def plan(step: Step) -> None:
    facts, settings = step.host.facts, step.host.settings
    path, fallback, *checkpoints = files_to_read(settings)
    file = facts["files"].get(path)
    if not file or not isinstance(file.get("document"), dict) or file["document"].get("kind") != "KubeletConfiguration":
        cause = "is no KubeletConfiguration" if file else "does not exist"
        raise InputError(f"{path} {cause}. Join the node first, or correct kubelet_topology_config.")
    _check_fit(step)
    _label(step)
    config = file["document"]
    keys = kubelet_config.wanted_keys(config, facts["numa_nodes"], settings)
    differs = any(config.get(key) != value for key, value in keys.items())
    checkpoint = facts["files"].get(checkpoints[0], {}).get("text")
    if differs or fallback in facts["files"] or (checkpoint and "static" not in checkpoint):
        service = facts["services"].get("kubelet", {})
        step.disruptive = True
        step.work.append(
            {
                "kind": "kubelet",
                "path": path,
                "fallback": fallback,
                "checkpoints": checkpoints,
                "mode": file["mode"],
                "content": kubelet_config.edited(file["text"], config, keys),
                "restart": step.host.runs_target_kernel and any(service.values()),
            }
        )


def _check_fit(step: Step) -> None:
    settings = step.host.settings
    per_node = Counter(gpu["numa_node"] for gpu in step.host.facts["gpus"])
    most, wanted = max(per_node.values(), default=0), settings.kubelet_topology_gpus_per_pod
    strict = settings.kubelet_topology_policy == "single-numa-node"
    if wanted and wanted > most and strict:
        raise InputError(
            f"A NUMA node here has at most {most} GPUs, so single-numa-node would reject every pod of {wanted}."
            " Set kubelet_topology_policy=best-effort."
        )
    if strict and not wanted and len(per_node) > 1:
        step.notes.append(f"single-numa-node rejects every pod of more than {most} GPUs on this host.")
    if wanted and wanted > most and settings.kubelet_topology_policy == "restricted":
        step.notes.append(f"restricted rejects a pod of {wanted} GPUs whose exclusive CPUs would fit one NUMA node.")


def _label(step: Step) -> None:
    facts, settings = step.host.facts, step.host.settings
    rails = make_plan(facts, settings).rails
    if not (settings.kubelet_topology_labels and rails):
        step.delete(paths.NODE_FEATURES)
        return
    mode = state.gpudirect(facts, settings)
    works = "nvidia_peermem" in facts["modules"]["loaded"] if mode == "peermem" else not state.dmabuf_obstacles(facts)
    labels: Data = {
        "nic": re.sub(r"[^A-Za-z0-9.]+", "-", rails[0].kind.rpartition(" ")[0]).strip("-."),
        "rails": len(rails),
        "link-layer": "roce" if rails[0].link_layer == ETHERNET else "infiniband",
        "gpudirect": mode if works else "none",
    }
    step.configure(
        paths.NODE_FEATURES, *(f"feature.node.kubernetes.io/gpufabric-{key}={value}" for key, value in labels.items())
    )
