"""What must hold before kernel modules are installed."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import listed, version_of
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.package_names import NFS_MODULES, NVME_MODULES
from ....module_utils._gpufabric.state import devices, stack
from ....module_utils._gpufabric.state.kernel import describe_next_boot, other_next_kernel
from ..work.step import Step
from . import compatibility, doca_packages, secure_boot
from .platform import package_manager

# Round figures with room to spare, for the download, the unpacked packages and a DKMS build.
_NEEDED_MIB = {"/usr": 3072, "/var": 3072, "/boot": 128, paths.DKMS_STATE: 1024}


def before_installing(step: Step) -> None:
    """Add the errors that would stop a new OFED or driver from being built and booted."""
    before_building(step)
    host = step.host
    unfinished = [name for name in host.facts["half_installed"] if name.startswith("linux-")]
    is_being_finished = host.facts["dpkg_interrupted"] or host.facts.get("dpkg_running")
    if unfinished and not is_being_finished and paths.KERNEL_UPGRADE not in host.facts["files"]:
        step.errors.append(
            f"dpkg could not configure {listed(unfinished)}, so every apt run fails. Run `dpkg --configure -a` to see"
            " why. If a module does not compile for that kernel, remove the kernel with `apt-get purge`."
        )
    following = other_next_kernel(host.facts)
    if following and "next_kernel" not in host.settings.rdma_preflight_ignore:
        step.errors.append(
            f"{describe_next_boot(host.facts)}, for which nothing would be built. Reboot into it first, build for it"
            f" with rdma_kernel={following}, or make the running kernel the default. If it already is, add next_kernel"
            " to rdma_preflight_ignore."
        )
    is_uek_8 = "el9uek" in host.kernel and version_of(host.kernel) >= (6, 12)
    if is_uek_8 and "gcc-toolset-14" not in host.facts["packages"]:
        step.errors.append(
            f"Modules for {host.kernel} need gcc-toolset-14. Install it and have DKMS use it, or boot the Red Hat"
            " compatible kernel."
        )


def before_doca(step: Step, release: str, *, from_nvidia: bool) -> None:
    """Add the errors that would stop this DOCA release.

    `release` is empty where only the repository knows it.
    """
    host, settings = step.host, step.host.settings
    for kernel in doca_packages.kernels_built_for(host):
        doca_compiles(step, release, kernel)
    is_upstream = from_nvidia and not (settings.ofed_mirror or settings.ofed_repo_url)
    if is_upstream and package_manager(host.facts) == "dnf" and release and version_of(release) < (3, 2):
        step.errors.append(
            f"On EL, DOCA {release} has a directory for each minor release, and prebuilt modules in place of DKMS."
            " Set ofed_version to 3.2.0 or newer."
        )


def doca_compiles(step: Step, release: str, kernel: str) -> None:
    remedy = compatibility.remedy_for(release, kernel)
    if remedy and "doca_kernel" not in step.host.settings.rdma_preflight_ignore:
        step.errors.append(
            f"DOCA {release} is not expected to compile for kernel {kernel}. {remedy}. To try all the same, add"
            " doca_kernel to rdma_preflight_ignore."
        )


def before_building(step: Step) -> None:
    facts, waived = step.host.facts, step.host.settings.rdma_preflight_ignore
    kernel = facts["kernel"]
    if kernel["target"] not in kernel["installed"]:
        step.errors.append(
            f"Nothing can be built for kernel {kernel['target'] or kernel['running']}, as it has no modules in"
            f" /lib/modules. The host has {listed(kernel['installed']) or 'no kernel there'}. Install and boot one of"
            " the distribution's kernels, or name an installed one in rdma_kernel."
        )
    short = [
        f"{directory} has {free} MiB free and needs {_NEEDED_MIB[directory]}"
        for directory, free in facts["free_mib"].items()
        if free < _NEEDED_MIB[directory] and (directory != paths.DKMS_STATE or free != facts["free_mib"].get("/var"))
    ]
    if short and "disk" not in waived:
        step.errors.append(f"Too little disk: {listed(short)}. Free some, or add disk to rdma_preflight_ignore.")
    if "secure_boot" not in waived:
        step.errors += secure_boot.obstacles(facts)


def before_replacing_rdma(step: Step, packages_afterwards: Collection[str]) -> None:
    """Stop if DOCA-OFED would break something that works."""
    facts = step.host.facts
    others = [] if stack.has_ofed(facts) else devices.other_vendors_rdma_devices(facts)
    storage = {package: users for package, users in _storage(facts).items() if package not in packages_afterwards}
    dependents = [*(f"the RDMA device {name}" for name in others), *_dependents(facts), *storage.values()]
    if dependents and "ofed_dependents" not in step.host.settings.rdma_preflight_ignore:
        remedies = [f"For the storage, add {' and '.join(storage)} to ofed_extra_packages."] if storage else []
        if not stack.has_ofed(facts):
            remedies.append("To keep the distribution's RDMA stack, set ofed_source=inbox.")
        remedies.append("If you have planned for this, add ofed_dependents to rdma_preflight_ignore.")
        step.errors.append(
            f"A new OFED would break what uses the present RDMA stack: {listed(dependents)}. {' '.join(remedies)}"
        )


def before_removing_rdma(step: Step) -> None:
    dependents = [*_dependents(step.host.facts), *_storage(step.host.facts).values()]
    if dependents and "ofed_dependents" not in step.host.settings.rdma_preflight_ignore:
        step.errors.append(
            f"Removing OFED would break what uses it: {listed(dependents)}. Stop or move that first, or add"
            " ofed_dependents to rdma_preflight_ignore."
        )


def _dependents(facts: Facts) -> list[str]:
    return [
        *(f"the module {name}" for name in facts["ofed_dependents"]["modules"]),
        *(f"the mount {path}" for path in facts["ofed_dependents"]["mounts"]),
        *(f"opensm (pid {process['pid']})" for process in facts["processes"] if process["name"] == "opensm"),
    ]


def _storage(facts: Facts) -> dict[str, str]:
    """Return the storage over RDMA, by the package of DOCA that it needs."""
    found = facts["ofed_dependents"]
    kinds = [("NFS", NFS_MODULES, found.get("nfs")), ("NVMe", NVME_MODULES, found.get("nvme"))]
    return {package: f"{kind} over RDMA ({listed(users)})" for kind, package, users in kinds if users}
