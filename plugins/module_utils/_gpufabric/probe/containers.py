"""The container runtimes that are installed, and what their host-wide configuration gives every container."""

from __future__ import annotations

import re

from .. import paths
from ..facts import ContainerRuntime
from . import tools
from .tree import Tree

_CONTAINERS_CONF = (
    "/usr/share/containers/containers.conf",
    "/etc/containers/containers.conf",
    "/etc/containers/containers.conf.d/*.conf",
)
# By runtime, its program and its configuration.
_RUNTIMES = {
    "enroot": ("enroot", ("/etc/enroot/mounts.d/*.fstab",)),
    "podman": ("podman", (paths.PODMAN_MOUNTS, *_CONTAINERS_CONF)),
    "apptainer": ("apptainer", (paths.APPTAINER_CONF,)),
    "cri-o": ("crio", ()),
}
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_CONTAINERS_TABLE = re.compile(r"^[ \t]*\[containers\](.*?)(?=^[ \t]*\[\w|\Z)", re.MULTILINE | re.DOTALL)
_ENV = re.compile(r"^[ \t]*env[ \t]*=", re.MULTILINE)


def read_runtimes(tree: Tree) -> dict[str, ContainerRuntime]:
    return {
        name: _read(tree, patterns)
        for name, (program, patterns) in _RUNTIMES.items()
        if tools.is_installed(tree, program)
    }


def _read(tree: Tree, patterns: tuple[str, ...]) -> ContainerRuntime:
    texts = {path: _COMMENT.sub("", tree.text(path) or "") for pattern in patterns for path in tree.glob(pattern)}
    return {
        "mounts": [file for file in (paths.NCCL_CONF, paths.RCCL_CONF) if any(file in text for text in texts.values())],
        "environment_files": [
            path
            for path, text in texts.items()
            if path != paths.PODMAN_ENVIRONMENT and any(map(_ENV.search, _CONTAINERS_TABLE.findall(text)))
        ],
    }
