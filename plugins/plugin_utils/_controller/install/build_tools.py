"""What DKMS needs in order to build, for the target kernel and for those that updates will bring."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.package_names import kernel_rpm
from ..work.host import Host, Offered
from ..work.step import Step
from . import epel, kernel_packages, packages, repository
from .package import Package
from .platform import package_manager

_DKMS = Package("dkms")


def install(step: Step, *, for_new_modules: bool, also: Iterable[Package] = ()) -> None:
    """Plan the install of DKMS and what it needs.

    The kernel's compiler and headers' metapackage come only `for_new_modules`.

    A host that is converged without them is not drained for their sake.
    """
    host, facts = step.host, step.host.facts
    wanted = [*_lacking(host, for_new_modules), *also]
    metapackages = _header_metapackages(facts) if for_new_modules else []
    offered = None
    with step.collecting_errors():
        if wanted or metapackages:
            offered = repository.ask(host, None, [package.name for package in wanted + metapackages])
    from_epel = package_manager(facts) == "dnf" and epel.plan(step, _DKMS in wanted, offered)
    with step.collecting_errors():
        if offered:
            needed = [package for package in wanted if not (from_epel and package == _DKMS)]
            packages.require_offered(needed, offered, packages.HOST_SOURCES, _remedy(host, needed))
    packages.install(step, "build_tools", wanted + _harmless(step, metapackages, offered), offered)


def _lacking(host: Host, for_new_modules: bool) -> list[Package]:
    facts = host.facts
    names = ["dkms", "gcc", "make"]
    compiler = facts.get("kernel_compiler")
    # The 6.x kernels of Ubuntu 22.04 need gcc-12, and its gcc is 11.
    if compiler and for_new_modules and package_manager(facts) == "apt":
        names.append(compiler)
    lacking = packages.missing(facts, map(Package, names))
    if facts["kernel"]["target"] and not facts["kernel"]["headers"]:
        lacking.append(kernel_packages.headers(facts, host.kernel))
    if _DKMS in lacking and package_manager(facts) == "dnf":
        lacking += _matched_headers(host)
    return lacking


def _matched_headers(host: Host) -> list[Package]:
    """Return the kernel's `devel-matched` package, at the kernel's version.

    dkms requires this beside a kernel. Left to itself dnf takes the newest, and half of a new kernel with it.
    """
    name, version = kernel_rpm(host.kernel)
    if name == "kernel-uek" or f"{name}-core" not in packages.installed(host.facts):
        return []
    matched = Package(f"{name}-devel-matched", version)
    return [] if matched.name in packages.installed(host.facts) else [matched]


def _header_metapackages(facts: Facts) -> list[Package]:
    """Return, for each metapackage that brings new kernels, the one that brings their headers, at the same version."""
    headers = [
        Package(f"linux-headers-{flavour}", version) for flavour, version in kernel_packages.flavours(facts).items()
    ]
    return [package for package in headers if package.name not in packages.installed(facts)]


def _harmless(step: Step, metapackages: list[Package], offered: Offered | None) -> list[Package]:
    """Return the metapackages that bring no new kernel.

    Debian's headers can depend on their kernel; Ubuntu's do not.
    """
    if offered is None:
        return metapackages
    chosen = []
    for package in metapackages:
        if packages.offered_versions(package, offered):
            chosen.append(package)
        elif offered["versions"].get(package.name) and step.host.facts["os"]["id"] == "ubuntu":
            chosen.append(Package(package.name))
        else:
            step.notes.append(f"{package} is not on offer. Install it with the next kernel, or DKMS cannot build.")
    return chosen


def _remedy(host: Host, wanted: list[Package]) -> str:
    remedy = "Enable a source that has it"
    if package_manager(host.facts) == "dnf" and _DKMS in wanted:
        remedy += " (dkms is in EPEL, which rdma_epel=true adds)"
    if {kernel_packages.headers(host.facts, host.kernel), *_matched_headers(host)} & set(wanted):
        remedy += f"; if the headers of {host.kernel} are gone from the archive, boot a newer kernel first"
    return f"{remedy}."
