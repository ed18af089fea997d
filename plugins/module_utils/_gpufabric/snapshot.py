"""A host's facts in a file, for a bug report or a plan on a laptop."""

from __future__ import annotations

from .common import Data, InputError, from_document
from .settings import FABRIC_VARIABLES, Settings, as_typed

_SHAPE = {
    **dict.fromkeys(("slurm_jobs", "directories"), list),
    **dict.fromkeys(("numa_nodes", "peer_memory", "ofed", "ofed_dependents", "services", "memlock", "free_mib"), dict),
    **dict.fromkeys(("devices", "gpus", "default_route", "dkms", "processes", "nccl_environment"), list),
    **dict.fromkeys(("pci", "netdevs", "os", "kernel", "boot", "modules", "packages", "files", "driver"), dict),
}


def take(facts: Data, settings: Settings) -> Data:
    # The hash of a file that only root reads would let anyone guess at the password in it.
    files = {
        path: {**file, "sha256": None} if file["mode"] == "0600" else file for path, file in facts["files"].items()
    }
    return {"masked": False, "variables": as_typed(settings, FABRIC_VARIABLES), "facts": {**facts, "files": files}}


def load(path: str) -> Data:
    again = "Take it again with the snapshot playbook."
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            snapshot = from_document(file.read(), path)
    except OSError as error:
        raise InputError(f"The snapshot {path} cannot be read: {error.strerror}. Correct rdma_snapshot.") from error
    except InputError as error:
        raise InputError(f"{error} {again}") from error
    facts = snapshot.get("facts")
    if not isinstance(facts, dict) or not isinstance(snapshot.get("variables"), dict):
        raise InputError(f"{path} is no snapshot; it may be a plan or a report. {again}")
    for key, kind in _SHAPE.items():
        if not isinstance(facts.get(key), kind):
            raise InputError(f"The snapshot {path} is damaged: it has no usable `{key}`. {again}")
    return snapshot
