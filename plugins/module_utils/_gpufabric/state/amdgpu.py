"""What the facts say about AMD's driver, amdgpu."""

from __future__ import annotations

from typing import TypedDict

from .. import hardware, paths
from ..facts import Facts
from ..lookups import text_of
from ..probe.modules import PEER_MEMORY_MODULES
from ..records import unless_damaged

MODULE = "amdgpu"


class _Record(TypedDict, total=False):
    release: str


def compute_gpus(facts: Facts) -> list[str]:
    """Return the PCI addresses of AMD's GPUs, without display adapters and those that are passed to VMs."""
    functions = {gpu["pci"]: facts["pci"][gpu["pci"]] for gpu in facts["gpus"] if gpu["vendor"] == hardware.AMD}
    return [
        address
        for address, function in functions.items()
        if not (function["class"] or "").startswith("0300") and function.get("driver") not in ("vfio-pci", "pci-stub")
    ]


def drives_gpus(facts: Facts) -> bool:
    return any(facts["pci"][gpu["pci"]].get("driver") == MODULE for gpu in facts["gpus"])


def runs_amds_build(facts: Facts) -> bool:
    """Return whether the loaded amdgpu is AMD's own. The kernel's amdgpu has no version."""
    loaded = facts["modules"]["loaded"].get(MODULE)
    return bool(loaded and loaded["version"])


def is_linked_to_rdma(facts: Facts) -> bool:
    """Return whether the installed module was built against the peer-memory API."""
    module = facts["modules"]["installed"].get(MODULE)
    return module is not None and any(name in module["depends"] for name in PEER_MEMORY_MODULES)


def build_fault(facts: Facts) -> str | None:
    """Return why the installed module must be built again against the installed RDMA stack."""
    api = facts["peer_memory"]
    if MODULE not in facts["modules"]["installed"] or not api["offered"]:
        return None
    if not is_linked_to_rdma(facts):
        # On an old kernel the module can still find the API when it loads.
        has_found_api = MODULE in facts["modules"]["loaded"] and has_registered(facts)
        return None if has_found_api else "amdgpu was built before OFED, so it has no peer memory."
    has_other_checksum = api["imported_checksum"] and api["exported_checksum"] not in (None, api["imported_checksum"])
    is_older = api.get("ofed_is_newer") and not _is_loaded_beside_ofed(facts)
    if (has_other_checksum or is_older) and "nvidia_peermem" not in facts["modules"]["installed"]:
        return "amdgpu was built against another OFED than the installed one, so it will not load."
    return None


def has_registered(facts: Facts) -> bool:
    """Return whether sysfs lists the driver as a peer-memory client. Some RDMA stacks list no client."""
    return "amdkfd" in facts.get("job_needs", {}).get("memory_peers", [])


def awaits_peer_memory(facts: Facts) -> bool:
    """Return whether only the installed module has peer memory. A rebuild changes neither of a module's versions."""
    loaded = facts["modules"]["loaded"].get(MODULE)
    return loaded is not None and loaded.get("uses_rdma") is False and is_linked_to_rdma(facts)


def is_stale(facts: Facts) -> bool:
    """Return whether the loaded module is another build than the installed one."""
    loaded, installed = facts["modules"]["loaded"].get(MODULE), facts["modules"]["installed"].get(MODULE)
    if loaded is None or installed is None:
        return False
    pairs = [(loaded["version"], installed["version"]), (loaded["srcversion"], installed["srcversion"])]
    return awaits_peer_memory(facts) or any(new and old != new for old, new in pairs)


def release(facts: Facts) -> str | None:
    """Return the release that the collection installed, such as 30.20.1."""
    record = unless_damaged(text_of(facts, paths.AMD_RECORD), _Record)
    return record.get("release") if record and MODULE in facts["modules"]["installed"] else None


def version(facts: Facts) -> str | None:
    """Return the release that the collection installed, or else the module's own version."""
    loaded = facts["modules"]["loaded"].get(MODULE)
    return release(facts) or (f"{MODULE} {loaded['version']}" if loaded and loaded["version"] else None)


def _is_loaded_beside_ofed(facts: Facts) -> bool:
    loaded, installed = facts["modules"]["loaded"], facts["modules"]["installed"].get("mlx_compat")
    if MODULE not in loaded or "mlx_compat" not in loaded or installed is None:
        return False
    return loaded["mlx_compat"]["srcversion"] == installed["srcversion"]
