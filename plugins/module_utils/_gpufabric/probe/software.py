"""OFED, the driver, services, and the files that the collection manages."""

from __future__ import annotations

import contextlib
import hashlib
import os
import posixpath
import re

from .. import managed_files, paths
from ..facts import Driver, File, InstalledModule, LoadedModule, Ofed, Service
from .tree import Tree

_SERVICES = (
    "openibd",
    "nvidia-persistenced",
    "nvidia-fabricmanager",
    "nvidia-imex",
    "nv_peer_mem",
    "systemd-networkd",
    "NetworkManager",
    "kubelet",
    "docker",
    "containerd",
    "nvidia-cdi-refresh",
    "lldpd",
    "opensm",
    "opensmd",
)
_SOURCE_FILES = ("/etc/apt/", "/etc/yum.repos.d/")
_PASSWORD = re.compile(rb"password[\s=]|://[^/\s]*@", re.IGNORECASE)
UNIT_DIRECTORIES = ("/etc/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")


def read_ofed(tree: Tree, installed: dict[str, InstalledModule]) -> Ofed:
    """Read OFED's version from the text of the script `ofed_info`, which also works in a copy of a host."""
    match = re.search(r"(MLNX_OFED_LINUX|OFED-internal)-([0-9][0-9.-]*[0-9])", tree.text("/usr/bin/ofed_info") or "")
    # DOCA 3.6 has no ofed_info.
    module = installed.get("mlx5_core") if "mlx_compat" in installed else None
    module_version = module["version"] if module else None
    return {
        "present": tree.exists("/usr/bin/ofed_info"),
        "version": match[2] if match else module_version,
        "legacy": bool(match and match[1] == "MLNX_OFED_LINUX"),
    }


def read_driver(tree: Tree, loaded: dict[str, LoadedModule], installed: dict[str, InstalledModule]) -> Driver:
    banner = tree.text("/proc/driver/nvidia/version") or ""
    banner_version = re.search(r"\s([0-9]{3}\.[0-9]+(?:\.[0-9]+)?)\s", banner)
    running, module = loaded.get("nvidia"), installed.get("nvidia")
    running_version = running["version"] if running else None
    licence = module["license"] if module else None
    loaded_open = "Open Kernel Module" in banner if banner else None
    return {
        "loaded_version": running_version or (banner_version[1] if banner_version else None),
        "installed_version": module["version"] if module else None,
        "open": "GPL" in licence if licence else loaded_open,
        "loaded_open": loaded_open,
        "runfile": tree.exists("/usr/bin/nvidia-uninstall"),
    }


def read_driver_parameters(tree: Tree) -> dict[str, str]:
    pattern = r'^(\w+): "?(.*?)"?$'
    return dict(re.findall(pattern, tree.text("/proc/driver/nvidia/params") or "", re.MULTILINE))


def read_driver_registry(tree: Tree) -> dict[str, str]:
    pattern = r"""^[ \t]*options[ \t]+nvidia\S*[ \t].*\bNVreg_RegistryDwords=(?:"([^"]*)"|(\S*))"""
    found = {}
    for path in tree.glob("/etc/modprobe.d/*.conf") + tree.glob("/usr/lib/modprobe.d/*.conf"):
        text = (tree.text(path) or "").replace("\\\n", "")
        if path != paths.IBGDA and (values := re.findall(pattern, text, re.MULTILINE)):
            found[path] = "".join(values[-1])
    return found


def read_services(tree: Tree) -> dict[str, Service]:
    """Return the services by name, without `.service`. The timer has its full name, and never shows as active."""
    own = [posixpath.basename(path) for path in tree.glob(paths.UNIT.format("*")) + tree.glob(paths.CHECK_TIMER)]
    wanted = {unit for directory in tree.glob("/etc/systemd/system/*.wants") for unit in tree.names(directory)}
    return {
        unit.removesuffix(".service"): _service(tree, unit, unit in wanted)
        for unit in (*(f"{name}.service" for name in _SERVICES), *own)
        if any(tree.exists(f"{directory}/{unit}") for directory in UNIT_DIRECTORIES)
    }


def _service(tree: Tree, unit: str, is_enabled: bool) -> Service:
    """Return a service's state.

    systemd makes this link anew each time that it starts the unit.
    """
    link = f"/run/systemd/units/invocation:{unit}"
    if tree.link(link) is None:
        return {"enabled": is_enabled, "active": False}
    with contextlib.suppress(OSError):  # it has just stopped
        started = os.lstat(f"{tree.local(posixpath.dirname(link))}/{posixpath.basename(link)}").st_mtime
        return {"enabled": is_enabled, "active": True, "started_at": started}
    return {"enabled": is_enabled, "active": False}


def read_managed_files(tree: Tree, named: list[str]) -> dict[str, File]:
    """Return, by path, the hash and mode of each, and the text of those that are named or that a plan has to read."""
    named = [*named, *(path for pattern in paths.FOR_JOBS for path in tree.glob(pattern)), paths.PODMAN_DEFAULT_MOUNTS]
    if any(map(tree.exists, (paths.TOOLKIT_RECORD, *paths.RUNTIME_RECORDS.values()))):
        named += paths.RUNTIME_CONFS
    files = {}
    for path in [*named, *(path for pattern in managed_files.PATTERNS for path in tree.glob(pattern))]:
        if path in files or not tree.exists(path):
            continue
        data = tree.data(path)
        file: File = {
            "sha256": None if data is None else hashlib.sha256(data).hexdigest(),
            "mode": tree.mode(path),
            "ours": paths.MARKER.encode() in (data or b""),
        }
        if tree.link(path):
            file["is_link"] = True
        if path.startswith(_SOURCE_FILES) and _PASSWORD.search(data or b""):
            file["has_password"] = True
        is_short_record = path.startswith(paths.STATE) and path != paths.PACKAGES_BEFORE
        if path in paths.READ_AT_START:
            file["changed_at"] = tree.changed_at(path)
        if is_short_record or path in (*named, paths.DNF_LOCKS, paths.DRIVER_OPTIONS, paths.IMEX_NODES):
            file["text"] = None if data is None else data.decode(errors="replace")
        files[path] = file
    return files


def read_managed_directories(tree: Tree, nccl_conf: str) -> list[str]:
    """Return the directories of managed files that exist already, and so must keep their mode."""
    found = {path for pattern in managed_files.PATTERNS for path in tree.glob(posixpath.dirname(pattern))}
    return sorted(found | set(filter(tree.exists, [posixpath.dirname(nccl_conf)])))
