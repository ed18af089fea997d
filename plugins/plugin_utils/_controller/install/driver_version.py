"""From a branch or the leading parts of a version to the one version that is installed and locked."""

from __future__ import annotations

from ....module_utils._gpufabric.common import upstream, version_of
from ..work.host import Host, Offered
from . import packages
from .driver_packages import DriverSet
from .packages import Package
from .record import InstallRecord


def settled(host: Host, wanted: DriverSet, requested_version: str, record: InstallRecord) -> str | None:
    """The version, where no repository need be asked. What is installed never moves by itself."""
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
    """The newest version that has all its companions. A fabric manager can be published days after its driver."""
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
