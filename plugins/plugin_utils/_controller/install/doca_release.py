"""Which DOCA release a host is to have."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import upstream
from ....module_utils._gpufabric.state import stack
from ..work.host import Host
from . import compatibility, fleet_versions, sources
from .package import Package
from .record import OFED, install_record


class Release(NamedTuple):
    profile: Package  # without a version where only the repository knows it
    directory: str  # in NVIDIA's repository
    reason: str  # it follows "because"


def choose(host: Host) -> Release:
    settings = host.settings
    name, __, pin = settings.doca_ofed_package.partition("=")
    pinned_release = re.match(r"\d+\.\d+\.\d+", pin)
    if pinned_release and upstream(settings.ofed_version or "") != pinned_release[0]:
        return Release(Package(name, pin), _with_build(host, pinned_release[0]), "doca_ofed_package names it")
    directory, reason = _directory(host)
    is_by_directory = sources.of_rdma_stack(host).source == "nvidia" and not settings.ofed_repo_url
    version = pin or (directory if is_by_directory and name.startswith("doca-") else None)
    return Release(Package(name, version), directory, reason)


def intended(host: Host) -> str | None:
    """Return the DOCA release that the host will have, if that is known."""
    wanted = choose(host).profile.version if sources.installs_doca(host) else None
    return wanted or stack.doca_profile(host.facts)


def _directory(host: Host) -> tuple[str, str]:
    if host.settings.ofed_version:
        return host.settings.ofed_version, "ofed_version names it"
    recorded = install_record(host, OFED).get("version")
    is_unfinished = OFED.earlier in host.facts["files"] or any(map(OFED.has_package, host.facts["half_installed"]))
    if recorded and is_unfinished:
        return recorded, "an earlier run began to install it"
    if installed := stack.doca_profile(host.facts):
        return _with_build(host, upstream(installed)), "the host has it"
    upgrade = host.settings.rdma_kernel_upgrade
    kernel = upgrade if upgrade and upgrade != "latest" else host.kernel
    if usual := fleet_versions.usual(host, "doca", lambda release: not compatibility.remedy_for(release, kernel)):
        return usual, "the other hosts with these GPUs run it"
    return compatibility.release_for(kernel), f"it suits kernel {kernel}"


def _with_build(host: Host, release: str) -> str:
    """Return a release with the number of its build, if it has one.

    Some directories, such as 3.2.1-044418, name the build too. Only the record knows that.
    """
    recorded = install_record(host, OFED).get("version", "")
    return recorded if upstream(recorded) == release else release
