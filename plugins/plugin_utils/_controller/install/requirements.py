"""What must hold before kernel modules are installed."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils._gpufabric.common import listed, version_of
from ....module_utils._gpufabric.state.kernel import describe_next_boot, other_next_kernel
from ..work.step import Step
from . import compatibility, secure_boot
from .platform import package_manager

NFS_PACKAGE, NVME_PACKAGE = "mlnx-nfsrdma-dkms", "mlnx-nvme-dkms"
# Round figures with room to spare, for the download, the unpacked packages and a DKMS build.
_NEEDED_MIB = {"/usr": 3072, "/var": 3072, "/boot": 128}


def before_installing(step: Step) -> None:
    """A new OFED or driver is built, and is then rebooted for."""
    before_building(step)
    host = step.host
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
    """`release` is empty where only the repository knows it."""
    host, settings = step.host, step.host.settings
    doca_compiles(step, release, host.kernel)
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
            f"The modules of kernel {kernel['target'] or '(none)'} are not installed; the host has"
            f" {listed(kernel['installed']) or 'no kernel'}. Boot an installed kernel, or name one in rdma_kernel."
        )
    short = [
        f"{directory} has {free} MiB free and needs {_NEEDED_MIB[directory]}"
        for directory, free in facts["free_mib"].items()
        if free < _NEEDED_MIB[directory]
    ]
    if short and "disk" not in waived:
        step.errors.append(f"Too little disk: {listed(short)}. Free some, or add disk to rdma_preflight_ignore.")
    if "secure_boot" not in waived:
        step.errors += secure_boot.obstacles(facts)


def before_replacing_rdma(step: Step, storage_packages: Collection[str] = ()) -> None:
    """Stop if something would break. `storage_packages` are DOCA's packages that the host will have afterwards."""
    facts = step.host.facts
    found = facts["ofed_dependents"]
    dependents = [
        *(f"the module {name}" for name in found["modules"]),
        *(f"the mount {path}" for path in found["mounts"]),
        *(f"opensm (pid {process['pid']})" for process in facts["processes"] if process["name"] == "opensm"),
    ]
    storage = {"NFS": (found.get("nfs"), NFS_PACKAGE), "NVMe": (found.get("nvme"), NVME_PACKAGE)}
    dependents += [
        f"{kind} over RDMA ({listed(users)})"
        for kind, (users, package) in storage.items()
        if users and package not in storage_packages
    ]
    if dependents and "ofed_dependents" not in step.host.settings.rdma_preflight_ignore:
        step.errors.append(
            f"A new OFED would break what uses the present RDMA stack: {listed(dependents)}. Plan to rebuild or move"
            " these, then add ofed_dependents to rdma_preflight_ignore."
        )
