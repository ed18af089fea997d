"""From a branch or the leading parts of a version to the one version that is installed and locked."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import upstream, version_of
from ..work.host import Host, Offered
from . import fleet_versions, packages, repository
from .driver_packages import DriverSet
from .package import Package
from .platform import Platform
from .record import InstallRecord

_DEFAULT_BRANCH = "580"
_DEBIAN_DRIVER = "nvidia-kernel-dkms"
_OWN_PACKAGES = ("nvidia-open", "cuda-drivers")  # only NVIDIA's repository has these


class Request(NamedTuple):
    version: str  # a whole version, or its leading parts
    reason: str  # it follows "because"

    @property
    def branch(self) -> int:
        return int(self.version.partition(".")[0])


def requested(host: Host, source: str, platform: Platform, record: InstallRecord) -> Request:
    settings = host.settings
    if settings.nvidia_driver_version:
        return Request(settings.nvidia_driver_version, "nvidia_driver_version names it")
    branch = str(settings.nvidia_driver_branch or "")
    installed = packages.installed(host.facts)
    for version in (record.get("version"), *(upstream(installed[name]) for name in _OWN_PACKAGES if name in installed)):
        if version and re.fullmatch(r"[0-9]{3}[0-9.]*", version) and Package("", branch).accepts(version):
            return Request(version.partition(".")[0], "the host has it")
    if usual := fleet_versions.usual(host, "driver", Package("", branch).accepts):
        return Request(usual, "the other hosts with these GPUs run it")
    if branch:
        return Request(branch, "nvidia_driver_branch names it")
    if source == "distribution" and platform.name == "debian":
        offered = repository.ask(host, None, [_DEBIAN_DRIVER])
        if newest := offered and packages.newest(Package(_DEBIAN_DRIVER), offered, "apt"):
            return Request(upstream(newest).partition(".")[0], "Debian has that branch")
    return Request(_DEFAULT_BRANCH, "that is the default branch")


def settled(host: Host, wanted: DriverSet, requested_version: str, record: InstallRecord) -> str | None:
    """Return the version, where no repository need be asked. What is installed never moves by itself."""
    if _has_three_parts(requested_version):
        return requested_version
    installed = upstream(packages.installed(host.facts).get(wanted.locked[0], ""))
    recorded = record.get("version", "")
    # Of two parts, it may be only the start of a version: release 0.1.1 recorded it as it was typed.
    known = [recorded, installed] if _has_three_parts(recorded) else [installed]
    for version in known:
        if version and Package("", requested_version).accepts(version):
            return version
    return None


def newest_complete(wanted: DriverSet, requested_version: str, offered: Offered) -> str:
    """Return the newest version that has all its companions.

    A fabric manager can be published days after its driver.
    """
    versions = set(map(upstream, packages.offered_versions(Package(wanted.locked[0], requested_version), offered)))
    if requested_version in versions:
        return requested_version
    complete = [
        version
        for version in versions
        if all(packages.offered_versions(member, offered) for member in wanted.at(version))
    ]
    return max(complete or versions, key=version_of, default=requested_version)


def _has_three_parts(version: str) -> bool:
    return len(version_of(version)) == 3
