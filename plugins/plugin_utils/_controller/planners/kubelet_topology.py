"""NUMA alignment in the kubelet, and the node's labels."""

from __future__ import annotations

import re
from collections import Counter

import yaml

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.hardware import ETHERNET
from ....module_utils._gpufabric.lookups import exact_text, text_of
from ....module_utils._gpufabric.settings.variables import Settings
from ....module_utils._gpufabric.state import stack
from ..kubernetes import kubelet_config
from ..work.items import KubeletConfig
from ..work.step import Step


def files_to_read(settings: Settings) -> list[str]:
    """Return the configuration, its copy from before a change that is under way, and the two checkpoints."""
    config, root = settings.kubelet_topology_config, settings.kubelet_topology_root_dir
    return [config, f"{config}.before-gpufabric", f"{root}/cpu_manager_state", f"{root}/memory_manager_state"]


def plan(step: Step) -> None:
    facts, settings = step.host.facts, step.host.settings
    path, fallback, *checkpoints = files_to_read(settings)
    config = _read_config(facts, path)
    _check_fit(step)
    _label(step)
    keys = kubelet_config.wanted_keys(config, facts["numa_nodes"], settings)
    differs = any(config.get(key) != value for key, value in keys.items())
    checkpoint = text_of(facts, checkpoints[0])
    if differs or fallback in facts["files"] or (checkpoint and "static" not in checkpoint):
        service = facts["services"].get("kubelet")
        restart = step.host.runs_target_kernel and service is not None and (service["enabled"] or service["active"])
        content = kubelet_config.edited(text_of(facts, path), config, keys)
        mode = facts["files"][path]["mode"]
        step.add(KubeletConfig(path, fallback, checkpoints, mode, content, restart), disruptive=True)


def _read_config(facts: Facts, path: str) -> Data:
    remedy = "Join the node first, or correct kubelet_topology_config."
    if path not in facts["files"]:
        raise InputError(f"{path} does not exist. {remedy}")
    if exact_text(facts, path) is None:
        raise InputError(f"{path} cannot be read as UTF-8 text, so its lines could not be kept. Save it as UTF-8.")
    try:
        config = yaml.safe_load(text_of(facts, path))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is no KubeletConfiguration, as it is not YAML: {error}. Repair it.") from error
    if not isinstance(config, dict) or config.get("kind") != "KubeletConfiguration":
        raise InputError(f"{path} is no KubeletConfiguration. {remedy}")
    return config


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
        step.delete(managed_files.NODE_FEATURES.path)
        return
    mode = stack.gpudirect(facts, settings)
    works = "nvidia_peermem" in facts["modules"]["loaded"] if mode == "peermem" else not stack.dmabuf_obstacles(facts)
    labels = {
        "nic": re.sub(r"[^A-Za-z0-9.]+", "-", rails[0].kind.rpartition(" ")[0]).strip("-."),
        "rails": len(rails),
        "link-layer": "roce" if rails[0].link_layer == ETHERNET else "infiniband",
        "gpudirect": mode if works else "none",
    }
    step.want(managed_files.NODE_FEATURES, {"labels": labels})
