"""Which release of AMD's driver a host gets, and where AMD's repository keeps it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import InputError, listed, upstream, version_of
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.settings.roles.amd_driver import RELEASE
from ..work.host import Host
from . import fleet_versions, repository
from .platform import any_platform
from .record import InstallRecord
from .repository import Repository

_DEFAULT, _DEFAULT_FOR_NEW_KERNELS, _NEW_KERNELS = "30.20.1", "31.60", (6, 17)
# AMD has no repository for Debian, which takes the sources that are packaged for Ubuntu.
_SUITES = {"ubuntu 22.04": "jammy", "ubuntu 24.04": "noble", "debian 12": "jammy", "debian 13": "noble"}
_EL = ("rhel 9", "rhel 10")


class Release(NamedTuple):
    name: str
    reason: str  # it follows "because"


def choose(host: Host, record: InstallRecord) -> Release:
    if host.settings.amd_driver_version:
        return Release(host.settings.amd_driver_version, "amd_driver_version names it")
    if present := record.get("release") or of_package(host.facts["packages"].get("amdgpu-dkms", "")):
        return Release(present, "the host has it")
    if usual := fleet_versions.usual(host, "driver", lambda version: re.fullmatch(RELEASE, version)):
        return Release(usual, "the other hosts with these GPUs run it")
    is_new = version_of(host.kernel)[:2] >= _NEW_KERNELS
    return Release(_DEFAULT_FOR_NEW_KERNELS if is_new else _DEFAULT, f"that is the default for kernel {host.kernel}")


def of_package(version: str) -> str | None:
    """Return the release that a package's version ends in: 6.12.12.60402 is 6.4.2, and 6.16.6.30200100 is 30.20.1."""
    code = re.fullmatch(r"(?:\d+\.){3,}(?:(\d)(\d\d)(\d\d)|(\d\d)(\d\d)(\d\d)\d\d)", upstream(version))
    if code is None:
        return None
    return ".".join(str(int(part)) for part in code.groups() if part).removesuffix(".0")


def repositories(host: Host, release: str) -> dict[str, Repository]:
    """Return the places where the release may lie, by their directory under the release's."""
    platform, settings = any_platform(host.facts), host.settings
    if settings.amd_driver_repo_url:
        return {"": repository.amdgpu(platform.manager, "", "", settings)}
    system = _supported_system(host.facts)
    if system in _SUITES:
        return {"ubuntu": repository.amdgpu("apt", f"{release}/ubuntu", f"{_SUITES[system]} main", settings)}
    # Some releases have a directory for each minor release of EL, and some only one for the major release.
    folders = dict.fromkeys(f"el/{number}" for number in (host.facts["os"]["version"], platform.release))
    return {folder: repository.amdgpu("dnf", f"{release}/{folder}/main/x86_64", "", settings) for folder in folders}


def _supported_system(facts: Facts) -> str:
    platform, architecture = any_platform(facts), facts["os"]["architecture"]
    system = f"{platform.name} {platform.release}"
    if system not in (*_SUITES, *_EL) or architecture != "x86_64":
        raise InputError(
            f"AMD's repository has no driver for {system} on {architecture}. It serves {listed([*_SUITES, *_EL])} on"
            " x86_64. Set amd_driver_repo_url, or install the driver another way and set amd_driver_source=existing."
        )
    return system
