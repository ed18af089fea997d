"""What a job inherits from the host: the libraries' variables, and the limit on locked memory."""

from __future__ import annotations

import os
import re

from .. import paths
from ..facts import EnvironmentVariable, Memlock
from .software import UNIT_DIRECTORIES
from .tree import Tree

# In the order in which they are read, so a later one wins.
_SLURMD_FILES = ("/etc/default/slurmd", "/etc/sysconfig/slurmd")
_LOGIN_FILES = ("/etc/environment", "/etc/profile", "/etc/bash.bashrc", "/etc/bashrc", "/etc/profile.d/*.sh")
_KEY = r"(?:NCCL|UCX|NVSHMEM|MC)_\w+|WITH_NVIDIA_PEERMEM"
_ASSIGNMENT = re.compile(rf"""^[ \t]*(?:export[ \t]+)?({_KEY})=["']?([^"'\s;]*)""", re.MULTILINE)
_UNIT_ASSIGNMENT = re.compile(rf"""\b({_KEY})=([^"'\s]*)""")
# Other programs use these prefixes too, and MinIO's MC_HOST_ variables hold passwords.
_LIBRARY_KEY = re.compile(r"UCX_(NET_DEVICES|IB_\w+)|NVSHMEM_\w+|MC_(TE_FILTERS|GID_INDEX|IB_TC)|WITH_NVIDIA_PEERMEM")
_JOB_SERVICES = ("slurmd", "containerd", "crio", "docker")


def read_environment(tree: Tree) -> tuple[list[EnvironmentVariable], list[EnvironmentVariable]]:
    """NCCL's variables, and those of the other libraries."""
    found = []
    for path in _unit_files(tree, "slurmd"):
        for line in _unit_values(tree, path, "Environment"):
            found += [(path, key, value) for key, value in _UNIT_ASSIGNMENT.findall(line)]
    for pattern in (*_SLURMD_FILES, *_LOGIN_FILES):
        for path in tree.glob(pattern):
            found += [(path, key, value) for key, value in _ASSIGNMENT.findall(tree.text(path) or "")]
    variables: list[EnvironmentVariable] = [{"path": path, "key": key, "value": value} for path, key, value in found]
    return (
        [variable for variable in variables if variable["key"].startswith("NCCL_")],
        [variable for variable in variables if _LIBRARY_KEY.fullmatch(variable["key"])],
    )


def find_named_files(tree: Tree, nccl_conf: str, environment: list[EnvironmentVariable]) -> list[str]:
    """The files that NCCL's or RCCL's settings name."""
    text = "\n".join(tree.text(path) or "" for path in (nccl_conf, paths.RCCL_CONF))
    named = re.findall(r"^(NCCL_\w+)=(.*?)\r?$", text, re.MULTILINE)
    named += [(variable["key"], variable["value"]) for variable in environment]
    return [path for key, path in named if key in paths.FILE_KEYS and path.startswith("/")]


def find_topology_files(tree: Tree, nccl_conf: str, environment: list[EnvironmentVariable]) -> list[str]:
    named = re.findall(r"^NCCL_TOPO_FILE=(.*?)\r?$", tree.text(nccl_conf) or "", re.MULTILINE)
    named += [variable["value"] for variable in environment if variable["key"] == "NCCL_TOPO_FILE"]
    return [path for path in (paths.DEFAULT_TOPOLOGY, *named) if path.startswith("/") and tree.exists(path)]


def read_memlock(tree: Tree) -> Memlock:
    """The configured limits as text, `default` where nothing sets one, and None where nothing can be read."""
    units = {}
    for service in _JOB_SERVICES:
        limits = [limit for path in _unit_files(tree, service) for limit in _unit_values(tree, path, "LimitMEMLOCK")]
        if limits and limits[-1]:
            units[service] = _soft(limits[-1])
    return {"pam": _login_limit(tree), "systemd": _default_service_limit(tree), "units": units}


def _login_limit(tree: Tree) -> str | None:
    files = tree.glob("/etc/security/limits.conf") + tree.glob("/etc/security/limits.d/*.conf")
    if not files:
        return None
    limits = {"soft": "default", "hard": "default"}
    for path in files:
        for kind, value in re.findall(r"^\s*\*\s+(soft|hard|-)\s+memlock\s+(\S+)", tree.text(path) or "", re.MULTILINE):
            for key in ("soft", "hard") if kind == "-" else (kind,):
                limits[key] = "unlimited" if value in ("infinity", "-1") else value
    return limits["hard"] if limits["soft"] == "unlimited" else limits["soft"]


def _default_service_limit(tree: Tree) -> str | None:
    drop_ins = tree.glob("/usr/lib/systemd/system.conf.d/*.conf") + tree.glob("/etc/systemd/system.conf.d/*.conf")
    files = tree.glob("/etc/systemd/system.conf") + sorted(drop_ins, key=os.path.basename)
    if not files and not tree.exists("/etc/systemd"):
        return None
    limits = [limit for path in files for limit in _unit_values(tree, path, "DefaultLimitMEMLOCK")]
    return _soft(limits[-1]) if limits and limits[-1] else "default"


def _soft(limit: str) -> str:
    return limit.partition(":")[0]


def _unit_files(tree: Tree, service: str) -> list[str]:
    """The unit and its drop-ins, in the order in which systemd reads them."""
    units = [path for directory in UNIT_DIRECTORIES for path in tree.glob(f"{directory}/{service}.service")]
    drop_ins: dict[str, str] = {}
    for directory in UNIT_DIRECTORIES:
        for path in tree.glob(f"{directory}/{service}.service.d/*.conf"):
            drop_ins.setdefault(os.path.basename(path), path)
    return units[:1] + [drop_ins[name] for name in sorted(drop_ins)]


def _unit_values(tree: Tree, path: str, key: str) -> list[str]:
    return [value.strip() for value in re.findall(rf"^[ \t]*{key}[ \t]*=(.*)", tree.text(path) or "", re.MULTILINE)]
