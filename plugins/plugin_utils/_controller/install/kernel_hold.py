"""A hold that keeps routine updates from bringing a new kernel."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ..work.step import Step
from . import dnf_locks, kernel_packages, packages
from .packages import Package
from .platform import package_manager

_PIN = paths.APT_PREFERENCES.format("kernel")


def plan(step: Step, release: str) -> None:
    if package_manager(step.host.facts) == "apt":
        _with_apt(step)
    else:
        _with_dnf(step, release)


def _with_apt(step: Step) -> None:
    """Only a metapackage brings a new kernel, so a kernel that is asked for by name still installs."""
    holds = step.host.settings.rdma_kernel_hold
    flavours = kernel_packages.flavours(step.host.facts) if holds else {}
    if flavours:
        step.render(_PIN, "kernel.pref.j2", {"flavours": flavours})
        return
    step.delete(_PIN)
    if holds:
        step.notes.append("No metapackage brings new kernels to this host, so there is nothing to hold.")


def _with_dnf(step: Step, release: str) -> None:
    facts = step.host.facts
    name, version = kernel_packages.rpm_of(release)
    if step.host.settings.rdma_kernel_hold:
        names = [name + part for part in (*kernel_packages.RPM_PARTS, "-devel-matched")]
        dnf_locks.render(step, dnf_locks.KERNEL, names, version)
        plugin = packages.missing(facts, [Package("python3-dnf-plugin-versionlock")])
        packages.install_from_distribution(step, "versionlock", plugin)
    elif dnf_locks.has(facts, dnf_locks.KERNEL):
        dnf_locks.render(step, dnf_locks.KERNEL, [], version)
