"""A hold that keeps routine updates from bringing a new kernel."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.package_names import kernel_rpm
from ....module_utils._gpufabric.state import stack
from ..work.host import Host
from ..work.step import Step
from . import dkms, dnf_locks, kernel_packages, packages, sources
from .package import Package
from .platform import package_manager
from .record import AMD_DRIVER, OFED, install_record, is_managed


def is_wanted(host: Host) -> bool:
    if host.settings.rdma_kernel_hold != "auto":
        return bool(host.settings.rdma_kernel_hold)
    is_to_come = host.earlier_steps_pending and (sources.installs_doca(host) or sources.installs_amd_driver(host))
    is_doca = install_record(host, OFED).get("source") != "inbox" and stack.has_ofed(host.facts)
    # Like DOCA, amdgpu-dkms often does not compile for a newer kernel, and dpkg then cannot finish.
    has_amdgpu = dkms.amdgpu_tree(host.facts) is not None and is_managed(host, AMD_DRIVER)
    return is_to_come or has_amdgpu or (is_doca and is_managed(host, OFED))


def plan(step: Step, release: str) -> None:
    if package_manager(step.host.facts) == "apt":
        _with_apt(step)
    else:
        _with_dnf(step, release)


def _with_apt(step: Step) -> None:
    """Pin the kernel's metapackages.

    Only a metapackage brings a new kernel, so a kernel that is asked for by name still installs.
    """
    facts = step.host.facts
    if is_wanted(step.host):
        flavours, others = kernel_packages.flavours(facts), kernel_packages.other_metapackages(facts)
        if flavours or others:
            step.want(managed_files.KERNEL_PIN, {"flavours": flavours, "other_metapackages": others})
            return
    step.delete(paths.KERNEL_PIN)
    if step.host.settings.rdma_kernel_hold is True:
        step.notes.append("No metapackage brings new kernels to this host, so there is nothing to hold.")


def _with_dnf(step: Step, release: str) -> None:
    facts = step.host.facts
    name, version = kernel_rpm(release)
    if is_wanted(step.host):
        names = [name + part for part in (*kernel_packages.RPM_PARTS, "-devel-matched")]
        dnf_locks.render(step, dnf_locks.KERNEL, names, version)
        plugin = packages.missing(facts, [Package("python3-dnf-plugin-versionlock")])
        packages.install_from_distribution(step, "versionlock", plugin, disruptive=False)
    elif dnf_locks.has(facts, dnf_locks.KERNEL):
        dnf_locks.render(step, dnf_locks.KERNEL, [], version)
