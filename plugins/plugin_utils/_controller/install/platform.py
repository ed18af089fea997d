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


def platform_of(facts: Facts) -> Platform:
    system = facts["os"]
    name, release = system["id"], system["version"] or ""
    if name in _EL or "rhel" in system["like"]:
        name, release = "rhel", release.partition(".")[0]
    found = next((row for row in PLATFORMS if (row.name, row.release) == (name, release)), None)
    if found is None or system["architecture"] not in ARCHITECTURES:
        supported = ", ".join(f"{row.name} {row.release}" for row in PLATFORMS)
        raise InputError(
            f"{system['id'] or 'An unknown OS'} {system['version'] or ''} on {system['architecture']} is not supported"
            f" for installs; these are, on x86_64 and aarch64: {supported}. Install the stack another way, and set"
            " ofed_source and nvidia_driver_source to existing."
        )
    return found
