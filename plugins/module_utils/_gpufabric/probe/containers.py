"""The container runtimes that are installed, and what their host-wide configuration gives every container."""

from __future__ import annotations

import json
import re

from .. import paths
from ..facts import ContainerRuntime, ContainerToolkit
from ..package_names import runtime_of_package
from . import tools
from .job_environment import service_memlock, unit_files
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
    "docker": ("dockerd", ()),
    "containerd": ("containerd", ()),
}
_TOOLKIT_PROGRAMS = ("nvidia-ctk", "nvidia-container-cli", "nvidia-container-runtime-hook")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_CONTAINERS_TABLE = re.compile(r"^[ \t]*\[containers\](.*?)(?=^[ \t]*\[\w|\Z)", re.MULTILINE | re.DOTALL)
_LIMITS = re.compile(r"^[ \t]*default_ulimits[ \t]*=", re.MULTILINE)
_ENV = re.compile(r"^[ \t]*env[ \t]*=", re.MULTILINE)


def read_runtimes(tree: Tree, versions: dict[str, str]) -> dict[str, ContainerRuntime]:
    """Return the container runtimes that are installed.

    `versions` are those of the installed packages.
    """
    found = {
        name: _read(tree, patterns)
        for name, (program, patterns) in _RUNTIMES.items()
        if tools.is_installed(tree, program)
    }
    for package, version in versions.items():
        if (name := runtime_of_package(package)) in found:
            found[name]["version"] = version
    if "docker" in found:
        _add_docker(tree, found["docker"])
    return found


def read_toolkit(tree: Tree) -> ContainerToolkit:
    specs = [path for folder in ("/etc/cdi", "/var/run/cdi", "/run/cdi") for path in tree.glob(f"{folder}/*")]
    return {
        "programs": [name for name in _TOOLKIT_PROGRAMS if tools.is_installed(tree, name)],
        "has_cdi_spec": any("nvidia.com/gpu" in (tree.text(path) or "") for path in specs),
    }


def _add_docker(tree: Tree, docker: ContainerRuntime) -> None:
    files = [*unit_files(tree, "docker"), "/etc/default/docker", "/etc/sysconfig/docker"]
    command = " ".join(_COMMENT.sub("", tree.text(path) or "") for path in files)
    docker["flags"] = sorted(set(re.findall(r"--(add-runtime|default-ulimit|feature|config-file)\b", command)))
    try:
        settings = json.loads(tree.data(paths.DOCKER_CONF) or "{}")
        docker["has_cdi"] = settings.get("features", {}).get("cdi")
        limit = settings.get("default-ulimits", {}).get("memlock", {}).get("Soft")
    except (ValueError, AttributeError):
        return  # its limit stays unknown, and the role container_toolkit names the file
    limit = next(iter(re.findall(r"--default-ulimit[ =]memlock=(-?[0-9]+)", command)), limit)
    if limit is not None:
        docker["memlock"] = "unlimited" if str(limit) == "-1" else str(limit)
    else:  # containers inherit the limit of the service that starts them
        docker["memlock"] = (
            service_memlock(tree, "containerd" if unit_files(tree, "containerd") else "docker") or "default"
        )


def _read(tree: Tree, patterns: tuple[str, ...]) -> ContainerRuntime:
    texts = {path: _COMMENT.sub("", tree.text(path) or "") for pattern in patterns for path in tree.glob(pattern)}
    return {
        "mounts": [file for file in (paths.NCCL_CONF, paths.RCCL_CONF) if any(file in text for text in texts.values())],
        "limit_files": [path for path, text in texts.items() if path != paths.PODMAN_MEMLOCK and _LIMITS.search(text)],
        "environment_files": [
            path
            for path, text in texts.items()
            if path != paths.PODMAN_ENVIRONMENT and any(map(_ENV.search, _CONTAINERS_TABLE.findall(text)))
        ],
    }
