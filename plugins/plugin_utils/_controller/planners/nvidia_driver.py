"""The NVIDIA driver and its companions."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state import devices, stack
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..install import (
    build_tools,
    dkms,
    driver_lock,
    driver_version,
    earlier_version,
    initramfs,
    packages,
    repository,
    requirements,
)
from ..install.driver_packages import DriverSet, driver_set
from ..install.packages import Package
from ..install.platform import Platform, platform_of
from ..install.record import InstallRecord, install_record
from ..work.host import Host, Offered
from ..work.items import Command
from ..work.step import Step
from . import ofed


def source(host: Host) -> str:
    if host.settings.nvidia_driver_source != "auto":
        return host.settings.nvidia_driver_source
    recorded = install_record(host, paths.DRIVER_RECORD).get("source")
    if recorded:
        return recorded
    return "existing" if stack.has_driver(host.facts) or devices.has_only_other_gpus(host.facts) else "nvidia"


def plan(step: Step) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    chosen = source(host)
    if chosen == "existing":
        step.notes.append("The GPU driver is left as it is.")
        step.delete_record(paths.DRIVER_EARLIER)
        _refuse_prebuilt(step)
        return
    platform, record = platform_of(facts), install_record(host, paths.DRIVER_RECORD)
    requested_version = settings.nvidia_driver_version or str(settings.nvidia_driver_branch)
    flavour = _flavour(host, record)
    wanted = driver_set(host, platform, chosen, int(requested_version.partition(".")[0]), flavour)
    version = driver_version.settled(host, wanted, requested_version, record)
    pending = packages.missing(facts, wanted.at(version or requested_version))
    is_new = any(package.name == wanted.locked[0] for package in pending)
    if is_new:
        requirements.before_installing(step)
        _require_ofed_first(step)
        _remove_runfile(step)
    earlier_version.keep(step, paths.DRIVER_EARLIER, _working_version(facts, record) if is_new else None)

    ours, key, offered = None, None, None
    if chosen == "nvidia":
        ours = repository.cuda(platform, facts["os"]["architecture"], settings)
        key = repository.current_key(host, ours, record)
    members = record.get("members", []) if record.get("version") == version else []
    with step.collecting_errors():
        if pending or not members or (ours and not key):
            offered = repository.ask(host, ours, driver_lock.MEMBERS + wanted.others)
        if offered:
            version = version or driver_version.newest_complete(wanted, requested_version, offered)
            pending = packages.missing(facts, wanted.at(version))
            where = ours.url if ours else packages.HOST_SOURCES
            packages.require_offered(pending, offered, where, "Correct nvidia_driver_branch or nvidia_driver_version.")
            members = _members(wanted, version, offered)
    if ours and offered:
        key = repository.add_key(step, ours, offered)

    if version and members and (key or not ours):
        record = InstallRecord(source=chosen, version=version, modules=flavour, members=members, key=key)
        step.write(paths.DRIVER_RECORD, to_document(record))
        driver_lock.lock(step, platform, version, flavour, members, bool(ours))
    else:
        step.notes.append(
            f"The key and the lock of driver {requested_version} follow from the repository when site runs."
        )
    if ours:
        repository.add_source(step, ours)
    else:
        repository.remove_source(step, "cuda")
    _configure(step, wanted)
    if is_new:
        pending += packages.missing(facts, [Package(name, version) for name in wanted.optional if name in members])
    _install(step, platform, pending + _at_other_versions(facts, pending, version, members), offered, is_new)
    _run_services(step, wanted)


def plan_restore(step: Step) -> None:
    earlier_version.restore(step, paths.DRIVER_EARLIER, plan)


def _working_version(facts: Facts, record: InstallRecord) -> dict[str, str] | None:
    """The variables that would install what the host has, if that is ours and built."""
    tree = dkms.driver_tree(facts)
    # The record of a first install is written while someone else's driver is still there.
    if tree and tree["installed"] and "modules" in record and Package("", record["version"]).accepts(tree["version"]):
        return {
            "nvidia_driver_source": record["source"],
            "nvidia_driver_version": tree["version"],
            "nvidia_driver_modules": record["modules"],
        }
    return None


def _flavour(host: Host, record: InstallRecord) -> str:
    """`open` or `proprietary`."""
    settings = host.settings
    needed_by = {
        model.modules: f"the {model.name} GPUs" for model in devices.gpu_models(host.facts) if model.modules != "either"
    }
    # Old GPUs with no OFED still get a driver, though no GPUDirect.
    dmabuf_is_optional = settings.rdma_gpudirect == "auto" and "proprietary" in needed_by
    if ofed.intended_gpudirect(host) == "dmabuf" and not dmabuf_is_optional:
        needed_by.setdefault("open", "GPUDirect through DMA-BUF")
    if settings.nvidia_driver_modules != "auto":
        needed_by.setdefault(settings.nvidia_driver_modules, "nvidia_driver_modules")
    if len(needed_by) > 1:
        raise InputError(
            f"Open modules are called for by {needed_by['open']}, and proprietary ones by {needed_by['proprietary']}."
            " One driver cannot serve both: change nvidia_driver_modules, rdma_gpudirect or the hardware."
        )
    return next(iter(needed_by), record.get("modules", "open"))


def _members(wanted: DriverSet, version: str, offered: Offered) -> list[str]:
    """The names of all packages that carry the driver's version."""
    names = [name for name in offered["versions"] if packages.offered_versions(Package(name, version), offered)]
    return sorted({*wanted.locked, *names})


def _at_other_versions(facts: Facts, pending: list[Package], version: str | None, members: list[str]) -> list[Package]:
    """Installed parts of the set at another version. Their dependencies are `>=`, so nothing else would move them."""
    installed = [Package(name, version) for name in members if name in packages.on_disk(facts)]
    return [package for package in packages.missing(facts, installed) if package not in pending]


def _require_ofed_first(step: Step) -> None:
    host = step.host
    ofed_is_there = host.facts["peer_memory"]["offered"] or host.earlier_steps_pending
    if ofed.intended_gpudirect(host) == "peermem" and not ofed_is_there:
        step.errors.append(
            f"OFED is not built for {host.kernel}, so the driver's nvidia_peermem would be a stub. Run the ofed role"
            " first, or set rdma_gpudirect=dmabuf."
        )


def _refuse_prebuilt(step: Step) -> None:
    """The peermem role would refuse it too, but only once OFED is in."""
    host, facts = step.host, step.host.facts
    gets_doca = host.earlier_steps_pending and ofed.installs_doca(host) and not stack.has_ofed(facts)
    module = facts["modules"]["installed"].get("nvidia_peermem")
    if gets_doca and module and not dkms.driver_tree(facts) and ofed.intended_gpudirect(host) == "peermem":
        step.errors.append(
            f"{module['path']} is a vendor's prebuilt module, which DKMS cannot rebuild against DOCA-OFED. Replace"
            " the driver with nvidia_driver_source=nvidia, or keep it with rdma_gpudirect=dmabuf."
        )


def _remove_runfile(step: Step) -> None:
    if step.host.facts["driver"]["runfile"] and step.host.settings.nvidia_driver_remove_existing:
        argv = ["/usr/bin/nvidia-uninstall", "--silent"]
        step.add(Command("remove_runfile", "remove the runfile driver", argv), disruptive=True)
    elif step.host.facts["driver"]["runfile"]:
        step.errors.append(
            "A driver from NVIDIA's runfile is installed, and packages cannot go over it. Run `nvidia-uninstall`,"
            " or set nvidia_driver_remove_existing=true to have that done."
        )


def _configure(step: Step, wanted: DriverSet) -> None:
    step.render(paths.MODPROBE.format("nouveau"), "nouveau.conf.j2")
    if step.host.facts["kernel"]["initramfs"] and initramfs.uses_dracut(step.host.facts):
        step.render(paths.DRACUT, "dracut.conf.j2")
    override = paths.UNIT_OVERRIDE.format("nvidia-persistenced")
    if "nvidia-persistenced" in wanted.services:
        step.render(override, "nvidia-persistenced.conf.j2")
    else:
        step.delete(override)
    if "nvlsm" in wanted.others:
        step.render(paths.MODULES_LOAD.format("nvlsm"), "nvlsm.conf.j2")


def _install(step: Step, platform: Platform, pending: list[Package], offered: Offered | None, is_new: bool) -> None:
    facts = step.host.facts
    tools = []
    if platform.manager == "dnf":
        tools += packages.missing(facts, [Package("python3-dnf-plugin-versionlock")])
    if devices.has_nvlink5(facts):
        tools += packages.missing(facts, [Package("infiniband-diags")])
    packages.finish_interrupted(step)
    build_tools.install(step, for_new_modules=is_new, also=tools)
    packages.install(step, "driver", pending, offered, replaces=stack.has_driver(facts))
    tree = dkms.driver_tree(facts)
    if tree and not tree["installed"] and not pending:
        _require_ofed_first(step)
        dkms.build(step, "build_driver", tree)
    if not pending:
        step.delete_record(paths.DRIVER_EARLIER)


def _run_services(step: Step, wanted: DriverSet) -> None:
    facts = step.host.facts
    start = step.host.runs_target_kernel and bool(facts["gpus"]) and not stale_modules(facts)
    if start and "nvlsm" in wanted.others and "ib_umad" not in facts["modules"]["loaded"]:
        step.add(Command("load_module", "load ib_umad for nvlsm", ["modprobe", "ib_umad"], subject="ib_umad"))
    for name in wanted.services:
        # IMEX cannot start until the operator has listed the nodes of its domain.
        step.service(name, state="started" if start and name != "nvidia-imex" else None)
