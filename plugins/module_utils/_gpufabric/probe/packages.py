"""The installed packages that concern the stack."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import NamedTuple

from ..package_names import KERNEL_RPM, is_driver_part, is_rdma_part, runtime_of_package
from . import tools
from .tools import ToolError
from .tree import Tree

_DPKG_STATUS = "/var/lib/dpkg/status"
_ALSO_RELEVANT = re.compile(
    r"nvidia|^libnv|^libcuda|doca|mlnx|ofed|rdma|ibverbs|^linux-|^kernel.*-(devel|core)|^gcc-[0-9]+$|^gcc-toolset-[0-9]+$"
    r"|^dkms$|^gcc$|^make$|^pciutils$|^dnsmasq|versionlock|^lldpd$"
)
_DPKG_ENTRY = re.compile(r"^Package: (\S+)\n(?:.+\n)*?Status: \w+ (\w+ [\w-]+)\n(?:.+\n)*?Version: (\S+)", re.MULTILINE)
_WHOLE = ("ok installed", "ok triggers-pending", "ok triggers-awaited")
_UNPACKING = re.compile(r"reinstreq|half-installed")
_ABSENT = ("ok not-installed", "ok config-files")


class Entry(NamedTuple):
    name: str
    version: str
    is_whole: bool
    remnant: str | None = None  # how to name it, if it must be removed by force before the package can be installed


class Installed(NamedTuple):
    versions: dict[str, str]  # of the fully installed packages, without the epoch
    unfinished: list[str]
    remnants: dict[str, str]


def read_packages(tree: Tree, also: list[str]) -> Installed:
    try:
        entries = [entry for entry in list_packages(tree) if entry.name in also or _is_relevant(entry.name)]
    except ToolError as error:
        tree.failures["packages"] = str(error)
        return Installed({}, [], {})
    whole = [entry for entry in entries if entry.is_whole]
    versions = {entry.name: entry.version.split(":")[-1] for entry in whole}
    # rpm holds several kernels under one name, so each is also listed as NAME-VERSION.
    versions.update({f"{each.name}-{each.version}": each.version for each in whole if KERNEL_RPM.fullmatch(each.name)})
    remnants = {entry.name: entry.remnant for entry in entries if entry.remnant}
    return Installed(versions, sorted({entry.name for entry in entries if not entry.is_whole}), remnants)


def list_packages(tree: Tree) -> list[Entry]:
    """Return every package that has files on the host."""
    if tree.exists(_DPKG_STATUS) and not tree.exists("/etc/redhat-release"):
        status = tree.text(_DPKG_STATUS)
        if status is None:
            raise ToolError(f"{_DPKG_STATUS} cannot be read")
        if status:
            rows = _DPKG_ENTRY.findall(status)
            return [
                Entry(name, version, state in _WHOLE, name if _UNPACKING.search(state) else None)
                for name, state, version in rows
                if state not in _ABSENT
            ]
    return _list_rpms(tree)


def _list_rpms(tree: Tree) -> list[Entry]:
    """Return the installed rpms.

    An upgrade that was cut short leaves both versions in the database, and the files of the later install.
    """
    query = "--queryformat=%{NAME} %{VERSION}-%{RELEASE} %{INSTALLTIME}\n"
    listing = tools.run(tree, "rpm", "--query", "--all", "--nosignature", query)
    found = sorted(re.findall(r"^(\S+) (\S+) (\d+)$", listing or "", re.MULTILINE), key=lambda row: int(row[2]))
    rows = list(dict.fromkeys((name, version) for name, version, __ in found))
    counts, latest = Counter(name for name, __ in rows), dict(rows)
    return [
        Entry(name, version, False, None if version == latest[name] else f"{name}-{version}")
        if counts[name] > 1 and _has_one_version(name)
        else Entry(name, version, True)
        for name, version in rows
    ]


def read_dependencies(tree: Tree) -> list[str]:
    """Return the packages that apt installed only because another needed them."""
    pattern = r"^Package: (\S+)\n(?:.+\n)*?Auto-Installed: 1"
    return re.findall(pattern, tree.text("/var/lib/apt/extended_states") or "", re.MULTILINE)


def is_dpkg_running(tree: Tree) -> bool:
    """Return whether dpkg runs, as for an unattended upgrade. An unfinished package is then no fault."""
    lock = tree.stat("/var/lib/dpkg/lock-frontend")
    return bool(lock and re.search(rf":{os.minor(lock.st_dev):02x}:{lock.st_ino} ", tree.text("/proc/locks") or ""))


def _is_relevant(name: str) -> bool:
    is_named = _ALSO_RELEVANT.search(name) or KERNEL_RPM.fullmatch(name) or runtime_of_package(name)
    return is_rdma_part(name) or is_driver_part(name) or bool(is_named)


def _has_one_version(name: str) -> bool:
    # EL installs one prebuilt module package for each kernel, all under one name.
    return (is_rdma_part(name) or is_driver_part(name)) and not re.match(r"kmod-(?!.*-dkms$)", name)
