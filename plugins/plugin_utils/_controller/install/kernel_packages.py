"""Which packages make up a kernel. Debian's have the release in their names; EL's have it as their version."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.facts import Facts
from . import packages
from .packages import Package
from .platform import package_manager

RPM_PARTS = ("", "-core", "-modules-core", "-modules", "-modules-extra", "-devel")
# Such as linux-image-generic-hwe-22.04, or Debian 12's linux-image-6.12-amd64.
_METAPACKAGE = re.compile(r"linux-image-(?!unsigned-|extra-)((?:[0-9]+\.[0-9]+-)?[a-z].*)")


def flavours(facts: Facts) -> dict[str, str]:
    """For each installed metapackage that brings new kernels, its version, by what follows `linux-image-`."""
    installed = packages.installed(facts)
    return {match[1]: installed[match[0]] for match in map(_METAPACKAGE.fullmatch, installed) if match}


def headers(facts: Facts, release: str) -> Package:
    if package_manager(facts) == "apt":
        return Package(f"linux-headers-{release}")
    name, version = rpm_of(release)
    return Package(f"{name}-devel", version)


def like_the_running_one(facts: Facts, release: str) -> list[Package]:
    """Another kernel with the same parts as the running one, such as the extra modules, and with its headers."""
    running, installed = str(facts["kernel"]["running"]), packages.installed(facts)
    if package_manager(facts) == "apt":
        parts = [Package(name.replace(running, release)) for name in installed if running in name]
        if not any(part.name.startswith("linux-image-") for part in parts):
            parts.append(Package(f"linux-image-{release}"))
    else:
        (old_name, old_version), (name, version) = rpm_of(running), rpm_of(release)
        parts = [
            Package(name + part, version)
            for part in RPM_PARTS
            if part == "-core" or f"{old_name}{part}-{old_version}" in installed
        ]
    return sorted({*parts, headers(facts, release)})


def listed_name(package: Package) -> str:
    """As the facts list a kernel's package, and as the package manager takes it."""
    return f"{package.name}-{package.version}" if package.version else package.name


def rpm_of(release: str) -> tuple[str, str]:
    """The name and version of the package that holds this kernel, such as 5.14.0-570.el9.aarch64+64k."""
    with_architecture, _, flavour = release.partition("+")
    version = with_architecture.rpartition(".")[0]
    if version.endswith("uek"):
        return "kernel-uek", version
    return f"kernel-{flavour}" if flavour else "kernel", version
