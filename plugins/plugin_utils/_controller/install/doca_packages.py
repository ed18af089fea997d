"""Which packages an install or a change of DOCA asks for."""

from __future__ import annotations

import hashlib

from ....module_utils._gpufabric.common import version_of
from ....module_utils._gpufabric.package_names import FIRMWARE_UPDATER
from ....module_utils._gpufabric.state import stack
from ..work.host import Host, Offered
from ..work.items import Trial
from . import compatibility, packages, repository
from .package import Package
from .platform import package_manager
from .repository import Repository

_KERNEL_PACKAGES = {"apt": "mlnx-ofed-kernel-dkms", "dnf": "mlnx-ofa_kernel-dkms"}
_NEEDS_NEWER_DKMS = (3, 4)
_NEWER_DKMS = (3, 2)


def ask(host: Host, source: Repository | None, names: list[str]) -> Offered | None:
    """Ask which of DOCA's packages are on offer.

    In DOCA's own repository every package is a part of it. Among the host's sources only the names tell.
    """
    if source is None:
        return repository.ask(host, None, [*names, "doca-*", "mlnx-*"], {"host_state": _state(host)})
    return repository.ask(host, source, ["*"], {"host_state": _state(host)} if stack.has_ofed(host.facts) else None)


def at_other_versions(host: Host, offered: Offered, profile: Package) -> list[Package]:
    """Return the installed parts of another release. A package manager would not downgrade them unasked."""
    if not stack.has_ofed(host.facts):
        return []
    others = []
    for name, version in {**offered.get("installed", {}), **packages.on_disk(host.facts)}.items():
        stays = name in (profile.name, "dkms") or name.startswith(FIRMWARE_UPDATER) or name not in offered["versions"]
        if not stays and not packages.offered_versions(Package(name, version), offered):
            others.append(Package(name, packages.newest(Package(name), offered, package_manager(host.facts))))
    return others


def needs_newer_dkms(release: str) -> bool:
    return version_of(release) >= _NEEDS_NEWER_DKMS


def newer_dkms(host: Host, release: str, offered: Offered) -> list[Package]:
    """Return DOCA's own dkms where the release needs it. dnf finds one by itself."""
    installed = packages.installed(host.facts).get("dkms", "0")
    newest = packages.newest(Package("dkms"), offered, "apt")
    is_needed = needs_newer_dkms(release) and version_of(installed) < _NEWER_DKMS
    return [Package("dkms", newest)] if is_needed and newest and package_manager(host.facts) == "apt" else []


def kernels_built_for(host: Host) -> list[str]:
    """Return the kernels that DOCA's packages will build for.

    Debian's packages build for the running kernel too, if it has its headers, and fail if that fails.
    """
    running = host.facts["kernel"]["running"]
    has_headers = f"linux-headers-{running}" in host.facts["packages"]
    return list(dict.fromkeys([host.kernel, *([running] if running and has_headers else [])]))


def trial(host: Host, release: str, offered: Offered | None) -> Trial | None:
    """Return the build that must come first, unless the release is known to compile here."""
    manager = package_manager(host.facts)
    kernels = [kernel for kernel in kernels_built_for(host) if not compatibility.is_known_to_build(release, kernel)]
    package = Package(_KERNEL_PACKAGES[manager])
    if offered:
        package = Package(package.name, packages.newest(package, offered, manager))
    has_sources = offered is None or package.version
    return Trial(packages.spec(package, offered, manager), kernels) if kernels and has_sources else None


def _state(host: Host) -> str:
    return hashlib.sha256(repr(sorted(packages.on_disk(host.facts).items())).encode()).hexdigest()[:12]
