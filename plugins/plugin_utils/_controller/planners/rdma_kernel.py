"""The kernel's hold, and a deliberate upgrade. The upgrade's record lasts until the new kernel has its modules."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed, natural_order
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state import amdgpu, stack
from ..install import (
    compatibility,
    dkms,
    doca_release,
    initramfs,
    kernel_hold,
    kernel_packages,
    packages,
    repository,
    requirements,
    target_kernel,
)
from ..install.package import Package
from ..install.package_record import PackageList
from ..install.platform import package_manager
from ..work.host import Host
from ..work.items import Command, Packages
from ..work.step import Step


def plan(step: Step) -> None:
    host = step.host
    wanted = _latest(step) if host.settings.rdma_kernel_upgrade == "latest" else host.settings.rdma_kernel_upgrade
    if wanted is None or wanted == host.kernel:
        kernel_hold.plan(step, target_kernel.to_build_for(host).kernel)
        step.delete_record(paths.KERNEL_UPGRADE)
        return
    _require_possible(host, wanted)
    kernel_hold.plan(step, wanted)
    parts = kernel_packages.like_the_running_one(host.facts, wanted)
    lacking = [part for part in parts if kernel_packages.listed_name(part) not in packages.installed(host.facts)]
    if lacking or paths.KERNEL_UPGRADE in host.facts["files"]:
        step.earlier_version = host.kernel
    if lacking:
        _install(step, wanted, lacking)
    else:
        _build(step, wanted)


def plan_restore(step: Step) -> None:
    """Remove what the failed upgrade installed, so that the next boot takes a kernel that has its modules."""
    host = step.host
    kernel_hold.plan(step, host.kernel)
    there = [name for name in _recorded(host) if name in packages.on_disk(host.facts)]
    if there:
        remnants = packages.remnants(host.facts, there.__contains__)
        work = Packages("failed_kernel", package_manager(host.facts), "absent", there, purge=True, remnants=remnants)
        step.add(work, disruptive=True)
    step.delete_record(paths.KERNEL_UPGRADE)


def outcome(host: Host, _earlier: str) -> str:
    if names := _recorded(host):
        return f"The new kernel could not be removed. Remove {listed(names)} before the host reboots."
    return f"What the upgrade installed was removed again, and {host.kernel} still runs."


def _latest(step: Step) -> str:
    """Return the newest kernel on offer for which DOCA is expected to compile, or the newest that the host has."""
    host, facts = step.host, step.host.facts
    present = max(host.kernel, facts["next_kernel"]["release"] if "next_kernel" in facts else "", key=natural_order)
    newer = [release for release in _on_offer(step) if natural_order(release) > natural_order(present)]
    doca = doca_release.intended(host)
    is_waived = doca is None or "doca_kernel" in host.settings.rdma_preflight_ignore
    fitting = [release for release in newer if is_waived or not compatibility.remedy_for(str(doca), release)]
    latest, newest = max([present, *fitting], key=natural_order), max([present, *newer], key=natural_order)
    if newest != latest:
        remedy = compatibility.remedy_for(str(doca), newest)
        step.notes.append(f"Kernel {newest} is left out, as DOCA {doca} is not expected to compile for it. {remedy}.")
    return latest


def _on_offer(step: Step) -> list[str]:
    """Return the kernels that an update would bring, and the later ones of the running kernel's series."""
    host = step.host
    flavour, series = kernel_packages.flavour_of(host.kernel), ".".join(host.kernel.split(".")[:2])
    names = [f"linux-image-{series}.*-{flavour}"] if package_manager(host.facts) == "apt" else []
    offered = repository.ask(host, None, names, {"kernels": True})
    if offered is None:
        step.notes.append("The latest kernel follows from the host's package sources when site runs.")
        return []
    of_series = [name.removeprefix("linux-image-") for name in offered["versions"]]
    releases = [*offered.get("kernels", []), *of_series]
    return [each for each in releases if not names or kernel_packages.flavour_of(each) == flavour]


def _recorded(host: Host) -> list[str]:
    names = host.stored(paths.KERNEL_UPGRADE, PackageList).get("packages", [])
    # Whatever the record says, the kernel that runs stays.
    running = map(kernel_packages.listed_name, kernel_packages.like_the_running_one(host.facts, host.kernel))
    return sorted(set(names).difference(running))


def _require_possible(host: Host, wanted: str) -> None:
    facts = host.facts
    following = facts.get("next_kernel")
    if following is None or (following["guessed"] and "next_kernel" not in host.settings.rdma_preflight_ignore):
        raise InputError(
            "No GRUB configuration names this host's kernel, so a reboot may not bring the new one. Upgrade the kernel"
            " where the host gets it, and unset rdma_kernel_upgrade. If its boot loader takes the newest kernel in"
            " /boot, add next_kernel to rdma_preflight_ignore."
        )
    newest = max(host.kernel, following["release"], key=natural_order)
    if natural_order(wanted) < natural_order(newest) and following["release"] != wanted:
        raise InputError(
            f"rdma_kernel_upgrade is {wanted}, but the host has {newest}. Name that or a newer one, or unset it."
        )


def _install(step: Step, wanted: str, lacking: list[Package]) -> None:
    host = step.host
    requirements.before_building(step)
    if release := doca_release.intended(host):
        requirements.doca_compiles(step, release, wanted)
    names = list(map(kernel_packages.listed_name, lacking))
    step.write(paths.KERNEL_UPGRADE, to_document({"packages": sorted({*_recorded(host), *names})}))
    packages.finish_interrupted(step)
    if offered := repository.ask(host, None, [part.name for part in lacking]):
        packages.require_offered(lacking, offered, packages.HOST_SOURCES, "Correct rdma_kernel_upgrade.")
    remnants = packages.remnants(host.facts, names.__contains__)
    step.add(Packages("kernel", package_manager(host.facts), "present", names, remnants=remnants), disruptive=True)
    step.notes.append(f"OFED and the driver are then built for {wanted}, and the host reboots into it.")


def _build(step: Step, wanted: str) -> None:
    host = step.host
    facts = _facts_under(host.facts, wanted)
    coming = Step(replace(host, facts=facts))
    trees = {"mlx_compat": dkms.ofed_tree(facts), "nvidia": dkms.driver_tree(facts), "amdgpu": dkms.amdgpu_tree(facts)}
    for module, tree in trees.items():
        is_lost = module in host.facts["modules"]["installed"] and module not in facts["modules"]["installed"]
        if is_lost and (tree is None or tree["installed"]):
            raise InputError(
                f"Kernel {wanted} has no module {module}, and DKMS cannot build it. Install it for that kernel."
            )
    is_unfit = stack.gpudirect(host.facts, host.settings) == "peermem" and stack.peermem_fault(facts) is not None
    dkms.build(coming, "build_ofed", trees["mlx_compat"])
    dkms.build(coming, "build_driver", trees["nvidia"], again=is_unfit)
    dkms.build(coming, "build_driver", trees["amdgpu"], again=amdgpu.build_fault(facts) is not None)
    for item in coming.items:
        step.add(item, disruptive=True)
    if facts["boot"]["initramfs_stale"]:
        step.add(Command("initramfs", f"put the modules in the initramfs of {wanted}", initramfs.rebuild(facts)))
    step.delete_record(paths.KERNEL_UPGRADE)
    step.reboot = f"kernel {wanted} has its modules"


def _facts_under(facts: Facts, wanted: str) -> Facts:
    """Return the facts with that kernel as the target, and with nothing loaded."""
    following = facts["next_kernel"]
    if following["release"] != wanted or "build" not in following:
        raise InputError(
            f"The boot loader takes {following['release']}, not {wanted}. Make the newest kernel its default, and run"
            " again."
        )
    coming = target_kernel.under_next_kernel(facts)
    return {**coming, "modules": {**coming["modules"], "loaded": {}}}
