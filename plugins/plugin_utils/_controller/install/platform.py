"""The supported distributions. A new one is one row."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.facts import Facts

ARCHITECTURES = ("x86_64", "aarch64")
_CUDA_2022 = ("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")
_EL = ("rhel", "rocky", "almalinux", "centos", "ol")


class Platform(NamedTuple):
    name: str
    release: str
    manager: str
    cuda_key: tuple[str, str]  # the file beside the packages, and its fingerprint


PLATFORMS = [
    Platform("ubuntu", "22.04", "apt", _CUDA_2022),
    Platform("ubuntu", "24.04", "apt", _CUDA_2022),
    Platform("debian", "12", "apt", _CUDA_2022),
    Platform("debian", "13", "apt", ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200")),
    Platform("rhel", "9", "dnf", ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685")),
    Platform("rhel", "10", "dnf", ("CDF6BA43.pub", "327FC5D76A76DC2099AEF71F7ABC4241CDF6BA43")),
]


def package_manager(facts: Facts) -> str:
    return "dnf" if {facts["os"]["id"], *facts["os"]["like"]} & {*_EL, "fedora"} else "apt"


def require_package_manager(facts: Facts) -> str:
    system = facts["os"]
    if package_manager(facts) == "apt" and not {system["id"], *system["like"]} & {"debian", "ubuntu"}:
        raise InputError(
            f"{system['id'] or 'An unknown OS'} has neither apt nor dnf, so no package can be installed. Install the"
            " stack another way, and set ofed_source and nvidia_driver_source to existing."
        )
    return package_manager(facts)


def any_platform(facts: Facts) -> Platform:
    """Describe any host that has apt or dnf. That is enough where the host's own sources have the packages."""
    system, manager = facts["os"], require_package_manager(facts)
    name, release = system["id"] or "", system["version"] or ""
    if name in _EL or "rhel" in system["like"]:
        name, release = "rhel", release.partition(".")[0]
    elif manager == "apt":
        name = "ubuntu" if "ubuntu" in (name, *system["like"]) else "debian"
    return Platform(name, release, manager, ("", ""))


def platform_of(facts: Facts) -> Platform:
    """Return the row of a host that NVIDIA's repositories serve."""
    system, host = facts["os"], any_platform(facts)
    found = next((row for row in PLATFORMS if (row.name, row.release) == (host.name, host.release)), None)
    if found is None or system["architecture"] not in ARCHITECTURES:
        supported = ", ".join(f"{row.name} {row.release}" for row in PLATFORMS)
        raise InputError(
            f"{system['id']} {system['version'] or ''} on {system['architecture']} is not supported for installs from"
            f" NVIDIA's repositories; these are, on x86_64 and aarch64: {supported}. To use the distribution's own"
            " packages, set ofed_source=inbox and nvidia_driver_source=distribution."
        )
    return found
