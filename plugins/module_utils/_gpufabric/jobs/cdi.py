"""A CDI file, with which one flag gives a Docker or Podman container the rails, the host's files and its variables."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from ..common import Data
from ..fabric.nccl_model import Environment
from ..fabric.ports import Port
from ..facts import Facts
from .library_files import assignments, own_file

KIND = "gpufabric.rdma/rails"
RUNTIMES = ("docker", "podman")
_NAME = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)


def cdi_spec(
    facts: Facts, rails: list[Port], mounts: Iterable[tuple[str, str]], environment: Environment
) -> str | None:
    """Return the file's text, or None while no rail has a device node. `mounts` are pairs of source and target."""
    wanted = {port.device for port in rails}
    nodes = {
        each["name"]: each["verbs_node"] for each in facts["devices"] if each["name"] in wanted and "verbs_node" in each
    }
    if not nodes:
        return None
    devices = {"all": list(nodes.values()), **{name: [node] for name, node in nodes.items() if _NAME.fullmatch(name)}}
    # A container does not start if one of its nodes or mounts is missing on the host.
    shared: Data = {
        "deviceNodes": _device_nodes(["rdma_cm"] if facts.get("has_rdma_cm") else []),
        "mounts": [
            {"hostPath": source, "containerPath": target, "options": ["bind", "ro", "nosuid", "nodev"]}
            for source, target in mounts
        ],
        "env": assignments(environment),
    }
    spec = {
        "cdiVersion": "0.3.0",  # the oldest, which every runtime reads
        "kind": KIND,
        "containerEdits": {key: edits for key, edits in shared.items() if edits},
        "devices": [
            {"name": name, "containerEdits": {"deviceNodes": _device_nodes(own)}} for name, own in devices.items()
        ],
    }
    return own_file([json.dumps(spec, indent=2)])  # JSON is YAML too, and needs no care in quoting


def _device_nodes(names: list[str]) -> list[Data]:
    return [{"path": f"/dev/infiniband/{name}"} for name in names]
