"""Settings that were left from debugging or from another machine's image, and that slow or stop a job."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from ..common import counted
from ..fabric import nccl_model
from ..fabric.job import JobSettings
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import Finding, error_if, finding
from ..lookups import text_of
from ..settings.nccl_keys import TOPO_FILE
from ..state import devices

_GRAPH_FILE = "NCCL_GRAPH_FILE"
_FEWEST_CHANNELS = 2


def check_leftovers(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    environment = job.environment
    for key, effect, severity in (*_slowing_keys(facts, environment), *_unfit_files(facts, environment)):
        # A file that does not fit is a fault, whoever has named it.
        is_declared = plan.settings.nccl_settings.get(key) == environment[key] and key not in (_GRAPH_FILE, TOPO_FILE)
        if not is_declared:
            source, message = job.sources[key], f"With {key}={environment[key]}, {effect}."
            yield finding("nccl_misconfigured", source, message, f"Remove {key} from {source}.", severity)
    last = {variable["key"]: variable for variable in facts.get("cuda_environment", [])}
    for key, variable in last.items():
        if cuda_effect := _cuda_effect(facts, key, variable["value"]):
            source, message = variable["path"], f"With {key}={variable['value']}, {cuda_effect}."
            yield finding("nccl_misconfigured", source, message, f"Remove {key} from {source}.")


def _slowing_keys(facts: Facts, environment: nccl_model.Environment) -> Iterator[tuple[str, str, str]]:
    """Yield each key with its effect and its severity."""

    def number(key: str, default: int = 0) -> int:
        return nccl_model.integer(environment, key, default)

    gpus, has_nvlink = len(devices.compute_gpus(facts)), devices.has_nvlink(facts)
    without_p2p = {
        "NCCL_P2P_DISABLE": number("NCCL_P2P_DISABLE") == 1,
        "NCCL_P2P_LEVEL": environment.get("NCCL_P2P_LEVEL") in ("LOC", "0"),
    }
    for key in filter(without_p2p.get, without_p2p) if gpus > 1 else ():
        # Between PCIe cards it is a common cure for a hang.
        yield key, f"the GPUs do not talk {'over NVLink' if has_nvlink else 'directly'}", error_if(has_nvlink)
    if number("NCCL_SHM_DISABLE") and gpus > 1 and not has_nvlink:
        yield "NCCL_SHM_DISABLE", "GPUs that cannot talk directly go through the network", "warning"
    for key in ("NCCL_MAX_NCHANNELS", "NCCL_MAX_NRINGS", "NCCL_MAX_CTAS"):
        if 0 < number(key) <= _FEWEST_CHANNELS and number(key) < gpus:
            yield key, f"a collective uses at most {counted(number(key), 'rail')}", "error"
    if environment.get("NCCL_PROTO", "").upper() == "LL":
        yield "NCCL_PROTO", "half of every packet is flags", "error"
    if 0 < number("NCCL_BUFFSIZE") < 2**18:
        yield "NCCL_BUFFSIZE", "the buffers are too small to fill a rail", "error"
    doubts = {
        "NCCL_DEBUG": (environment.get("NCCL_DEBUG", "").upper() == "TRACE", "every call may be logged"),
        "NCCL_CHECK_POINTERS": (number("NCCL_CHECK_POINTERS"), "every call checks its buffers"),
        "NCCL_IB_PCI_RELAXED_ORDERING": (not number("NCCL_IB_PCI_RELAXED_ORDERING", 2), "PCIe writes can be slower"),
        "NCCL_IB_TIMEOUT": (0 < number("NCCL_IB_TIMEOUT") < 14, "a moment of congestion can end a job"),
        "NCCL_COMM_ID": (environment.get("NCCL_COMM_ID"), "every job's ranks look for one fixed address"),
        "NCCL_NET": (
            environment.get("NCCL_NET", "").lower() not in ("", "ib", "socket") and _has_verbs_rails(facts),
            "a job stops unless it has a plugin of that name",
        ),
    }
    yield from ((key, effect, "warning") for key, (applies, effect) in doubts.items() if applies)


def _has_verbs_rails(facts: Facts) -> bool:
    return any(
        port["link_layer"] in ("InfiniBand", "Ethernet") for device in facts["devices"] for port in device["ports"]
    )


def _unfit_files(facts: Facts, environment: nccl_model.Environment) -> Iterator[tuple[str, str, str]]:
    gpus = devices.compute_gpus(facts)
    numbers = [each.get("dev", "") for each in _elements(facts, environment.get(_GRAPH_FILE), "gpu")]
    if beyond := [number for number in numbers if number.isdecimal() and int(number) >= len(gpus) > 0]:
        effect = f"NCCL stops at start-up: the file names GPU {beyond[0]}, and the host has {counted(len(gpus), 'GPU')}"
        yield _GRAPH_FILE, effect, "error"
    named = {each.get("busid", "").lower() for each in _elements(facts, environment.get(TOPO_FILE), "pci")}
    if named and gpus and named.isdisjoint(gpus):
        yield TOPO_FILE, "NCCL reads a topology that has none of this host's GPUs", "warning"


def _elements(facts: Facts, path: str | None, tag: str) -> list[ElementTree.Element]:
    try:
        return list(ElementTree.fromstring(text_of(facts, path or "")).iter(tag))
    except ElementTree.ParseError:
        return []


def _cuda_effect(facts: Facts, key: str, value: str) -> str | None:
    gpus = len(devices.nvidia_compute_gpus(facts))
    if not gpus or set("$`") & set(value):
        return None
    if key == "CUDA_LAUNCH_BLOCKING":
        return "every kernel is waited for, so nothing overlaps" if value == "1" else None
    # CUDA reads the list up to its first invalid entry.
    visible = len(re.findall(r"[^,]+", re.split(r"(?:^|,)-", value)[0]))
    return (
        f"jobs see {visible} of the {counted(gpus, 'GPU')}" if visible < gpus and not devices.has_mig(facts) else None
    )
