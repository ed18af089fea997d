"""Which packages make up a kernel. Debian's have the release in their names; EL's have it as their version."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.package_names import image_metapackages, kernel_rpm
from . import packages
from .package import Package
from .platform import package_manager

RPM_PARTS = ("", "-core", "-modules-core", "-modules", "-modules-extra", "-devel")
_RELEASE_IN_NAME = re.compile(r"[0-9]+\.[0-9]+\.[0-9]")


def flavours(facts: Facts) -> dict[str, str]:
    """Return, for each installed metapackage that brings new kernels, its version, by what follows `linux-image-`."""
    installed = packages.installed(facts)
    return {name.removeprefix("linux-image-"): installed[name] for name in image_metapackages(installed)}


def other_metapackages(facts: Facts) -> dict[str, str]:
    """Return the versions of the others that follow a kernel, such as linux-modules-nvidia-580-server-generic.

    Each depends on a package of the newest kernel, and through that on the kernel itself.
    """
    known = flavours(facts)
    ends = [*known, flavour_of(str(facts["kernel"]["target"]))]
    follows_kernel = re.compile(rf"linux(-.+)?-({'|'.join(map(re.escape, ends))})(-.+)?")
    covered = {f"linux-{part}{flavour}" for flavour in known for part in ("image-", "headers-", "")}
    return {
        name: version
        for name, version in packages.installed(facts).items()
        if follows_kernel.fullmatch(name) and not _RELEASE_IN_NAME.search(name) and name not in covered
    }


def flavour_of(release: str) -> str:
    """Return `generic` for 6.8.0-60-generic, and `cloud-amd64` for 6.12.48+deb13-cloud-amd64."""
    return re.sub(r"^[^-]+(-[0-9]+)?-", "", release)


def headers(facts: Facts, release: str) -> Package:
    if package_manager(facts) == "apt":
        return Package(f"linux-headers-{release}")
    name, version = kernel_rpm(release)
    return Package(f"{name}-devel", version)


def like_the_running_one(facts: Facts, release: str) -> list[Package]:
    """Return another kernel's packages, with the same parts as the running one and with its headers."""
    running, installed = str(facts["kernel"]["running"]), packages.installed(facts)
    if package_manager(facts) == "apt":
        parts = [Package(name.replace(running, release)) for name in installed if running in name]
        if not any(part.name.startswith("linux-image-") for part in parts):
            parts.append(Package(f"linux-image-{release}"))
    else:
        (old_name, old_version), (name, version) = kernel_rpm(running), kernel_rpm(release)
        parts = [
            Package(name + part, version)
            for part in RPM_PARTS
            if part == "-core" or f"{old_name}{part}-{old_version}" in installed
        ]
    return sorted({*parts, headers(facts, release)})


def listed_name(package: Package) -> str:
    """Return the name of a kernel's package as the facts list it and the package manager takes it."""
    return f"{package.name}-{package.version}" if package.version else package.name
