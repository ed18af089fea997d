"""The kernel's hold, and a deliberate upgrade. The upgrade's record lasts until the new kernel has its modules."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.probe.tree import natural
from ....module_utils._gpufabric.state import stack
from ..install import dkms, initramfs, kernel_hold, kernel_packages, packages, repository, requirements
from ..install.package_record import PackageList
from ..install.packages import Package
from ..install.platform import package_manager
from ..work.host import Host
from ..work.items import Command, Packages
from ..work.step import Step
from . import ofed


def plan(step: Step) -> None:
    host = step.host
    wanted = host.settings.rdma_kernel_upgrade
    if wanted in (None, host.kernel):
        kernel_hold.plan(step, host.kernel)
        step.delete_record(paths.KERNEL_UPGRADE)
        return
    wanted = str(wanted)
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
    """Take away what the failed upgrade installed, so that the next boot takes a kernel that has its modules."""
    host = step.host
    kernel_hold.plan(step, host.kernel)
    there = [name for name in _recorded(host) if name in packages.on_disk(host.facts)]
    if there:
        step.add(Packages("failed_kernel", package_manager(host.facts), "absent", there, purge=True), disruptive=True)
    step.delete_record(paths.KERNEL_UPGRADE)


def outcome(host: Host, _earlier: str) -> str:
    if names := _recorded(host):
        return f"The new kernel could not be taken away. Remove {listed(names)} before the host reboots."
    return f"What the upgrade installed was taken away again, and {host.kernel} still runs."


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
    newest = max(host.kernel, following["release"], key=natural)
    if natural(wanted) < natural(newest) and following["release"] != wanted:
        raise InputError(
            f"rdma_kernel_upgrade is {wanted}, but the host has {newest}. Name that or a newer one, or unset it."
        )


def _install(step: Step, wanted: str, lacking: list[Package]) -> None:
    host = step.host
    requirements.before_building(step)
    if release := ofed.intended_release(host):
        requirements.doca_compiles(step, release, wanted)
    names = list(map(kernel_packages.listed_name, lacking))
    step.write(paths.KERNEL_UPGRADE, to_document({"packages": sorted({*_recorded(host), *names})}))
    packages.finish_interrupted(step)
    if offered := repository.ask(host, None, [part.name for part in lacking]):
        packages.require_offered(lacking, offered, packages.HOST_SOURCES, "Correct rdma_kernel_upgrade.")
    step.add(Packages("kernel", package_manager(host.facts), "present", names), disruptive=True)
    step.notes.append(f"OFED and the driver are then built for {wanted}, and the host reboots into it.")


def _build(step: Step, wanted: str) -> None:
    host = step.host
    facts = _facts_under(host.facts, wanted)
    coming = Step(replace(host, facts=facts))
    trees = {"mlx_compat": dkms.ofed_tree(facts), "nvidia": dkms.driver_tree(facts)}
    for module, tree in trees.items():
        is_lost = module in host.facts["modules"]["installed"] and module not in facts["modules"]["installed"]
        if is_lost and (tree is None or tree["installed"]):
            raise InputError(
                f"Kernel {wanted} has no module {module}, and DKMS cannot build it. Install it for that kernel."
            )
    is_unfit = stack.gpudirect(host.facts, host.settings) == "peermem" and stack.peermem_fault(facts) is not None
    dkms.build(coming, "build_ofed", trees["mlx_compat"])
    dkms.build(coming, "build_driver", trees["nvidia"], again=is_unfit)
    for item in coming.items:
        step.add(item, disruptive=True)
    if facts["boot"]["initramfs_stale"]:
        step.add(Command("initramfs", f"put the modules in the initramfs of {wanted}", initramfs.rebuild(facts)))
    step.delete_record(paths.KERNEL_UPGRADE)
    step.reboot = f"kernel {wanted} has its modules"


def _facts_under(facts: Facts, wanted: str) -> Facts:
    """The facts with that kernel as the target, and with nothing loaded."""
    following = facts["next_kernel"]
    if following["release"] != wanted or "build" not in following:
        raise InputError(
            f"The boot loader takes {following['release']}, not {wanted}. Make the newest kernel its default, and run"
            " again."
        )
    build = following["build"]
    return {
        **facts,
        "kernel": build["kernel"],
        "boot": {**facts["boot"], "initramfs_stale": build["initramfs_stale"]},
        "modules": {"loaded": {}, "installed": build["modules"]},
        "peer_memory": build["peer_memory"],
        "dkms": build["dkms"],
    }
