"""The NVIDIA driver and its companions."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, upstream
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state import devices, imex, stack
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..install import (
    build_tools,
    dkms,
    dnf_locks,
    driver_lock,
    driver_renames,
    driver_version,
    fleet_versions,
    initramfs,
    packages,
    repository,
    requirements,
    sources,
    way_back,
)
from ..install.driver_packages import DriverSet, driver_set
from ..install.package import Package
from ..install.platform import Platform, any_platform, platform_of
from ..install.record import DRIVER, INSTALLING, InstallRecord, install_record, is_managed, with_state
from ..work.host import Host, Offered
from ..work.items import Command
from ..work.step import Step
from . import driver_settings


def plan(step: Step) -> None:
    chosen, reason = sources.of_driver(step.host)
    if chosen != "existing":
        _manage(step, chosen, reason)
        return
    if not sources.is_for_other_gpus(step.host):
        step.choice = f"The GPU driver is left as it is, because {reason}."
    if step.host.settings.nvidia_driver_source == "auto" and paths.DRIVER_RECORD in step.host.facts["files"]:
        # It is from a run that never finished. Its lock would move someone else's driver.
        step.delete_record(paths.DRIVER_RECORD)
        _remove_repository(step)
    step.delete_record(paths.DRIVER_EARLIER)
    _refuse_prebuilt(step)
    if step.host.settings.nvidia_driver_extra_packages:
        raise InputError(
            f"nvidia_driver_extra_packages come with a driver that this collection manages, and here {reason}. Install"
            " them yourself, or set nvidia_driver_source=nvidia."
        )
    driver_settings.write_files(step, installs_imex=False)
    driver_settings.run_imex(step, is_managed=False)


def plan_restore(step: Step) -> None:
    way_back.restore(step, DRIVER, plan, _remove_files)


def _manage(step: Step, chosen: str, reason: str) -> None:
    host, facts = step.host, step.host.facts
    platform = platform_of(facts) if chosen == "nvidia" else any_platform(facts)
    stored = install_record(host, DRIVER) if is_managed(host, DRIVER) else InstallRecord()
    request, flavour = driver_version.requested(host, chosen, platform, stored), _flavour(host, stored)
    wanted = driver_set(host, platform, chosen, request.branch, flavour)
    version = driver_version.settled(host, wanted, request.version, stored)
    pending = packages.missing(facts, wanted.at(version or request.version))
    is_new = any(package.name == wanted.locked[0] for package in pending)
    step.choice = f"The GPU driver is managed, because {reason}."
    if is_new:
        step.choice = f"A GPU driver is installed, because {reason}. It is {request.version}, because {request.reason}."
        requirements.before_installing(step)
        _require_ofed_first(step)
        _remove_runfile(step)
    way_back.keep(step, DRIVER, _working_version(facts, stored) if is_new else None)

    source = repository.cuda(platform, facts["os"]["architecture"], host.settings) if chosen == "nvidia" else None
    key, offered = repository.current_key(host, source, stored) if source else None, None
    members = stored.get("members", []) if stored.get("version") == version else []
    with step.collecting_errors():
        if pending or not members or (source and not key) or paths.DRIVER_EARLIER in facts["files"]:
            offered = repository.ask(host, source, [*driver_lock.MEMBERS, *wanted.others, "nvlsm"])
        if offered:
            version = version or driver_version.newest_complete(wanted, request.version, offered)
            pending = packages.missing(facts, wanted.at(version))
            remedy = (
                f"Set nvidia_driver_version or nvidia_driver_branch. It is {request.version}, because {request.reason}."
                + (" Or correct nvidia_driver_extra_packages." if host.settings.nvidia_driver_extra_packages else "")
            )
            packages.require_offered(pending, offered, source.url if source else packages.HOST_SOURCES, remedy)
            members = _members(wanted, version, offered)
    if source and offered:
        key = repository.add_key(step, source, offered)

    # An image has nvlsm whatever hardware it boots on.
    has_nvlsm = "nvlsm" in wanted.others or ("nvlsm" in stored and "nvlsm" in facts["packages"])
    nvlsm = _nvlsm_version(host, stored, offered, version) if has_nvlsm else None
    if nvlsm:
        pending = [each for each in pending if each.name != "nvlsm"] + packages.missing(
            facts, [Package("nvlsm", nvlsm)]
        )
    former = driver_renames.former_members(facts, stored, members)
    if is_new:
        names = [name for name in wanted.parts if name in members or not members]
        names += [name for name in wanted.optional if name in members] + driver_renames.successors(former, members)
        more = packages.missing(facts, [Package(name, version or request.version) for name in dict.fromkeys(names)])
        pending += [package for package in more if package not in pending]
    extras = host.settings.nvidia_driver_extra_packages
    pending = [
        Package(each.name, version) if each.name in extras and each.name in members else each for each in pending
    ]
    pending += _at_other_versions(facts, pending, version, members)
    if not pending and way_back.has_lost_its_sources(host, DRIVER, dkms.driver_tree(facts)):
        pending = [Package(wanted.locked[0], version)]
    removal = None if pending else driver_renames.removal(step, former)
    is_done = not pending and not removal

    if version and members and (key or not source):
        record = InstallRecord(source=chosen, version=version, modules=flavour, members=members, key=key)
        if former:
            record["former_members"] = former
        if nvlsm:
            record["nvlsm"] = nvlsm
        tree = dkms.driver_tree(facts)
        is_built = is_done and (not tree or tree["installed"])
        way_back.write_record(step, DRIVER, with_state(record, host, DRIVER, installs=is_new, is_built=is_built))
        driver_lock.lock(step, platform, record)
    else:
        step.notes.append(
            f"The key and the lock of driver {request.version} follow from the repository when site runs."
        )
    if source:
        repository.add_source(step, source)
    else:
        repository.remove_source(step, "cuda")
    _configure(step, wanted)
    _install(step, platform, pending, offered, is_new)
    if removal:
        step.add(removal, disruptive=True)
    if is_done:
        step.delete_record(paths.DRIVER_EARLIER)
    _run_services(step, wanted)


def _remove_repository(step: Step) -> None:
    repository.remove_all(step, DRIVER.repository)
    dnf_locks.lift(step, dnf_locks.DRIVER)


def _remove_files(step: Step) -> None:
    _remove_repository(step)
    step.delete_record(paths.DNF_STREAM)
    for file in (managed_files.NOUVEAU, managed_files.DRACUT, managed_files.PERSISTENCED, managed_files.NVLSM):
        step.delete(file.path)


def _nvlsm_version(host: Host, stored: InstallRecord, offered: Offered | None, driver: str | None) -> str | None:
    """Return the version that nvlsm should have.

    nvlsm has versions of its own. It keeps the one that it has until the driver changes.
    """
    installed = upstream(packages.installed(host.facts).get("nvlsm", "")) or None
    if stored.get("version") in (driver, None) and (settled := stored.get("nvlsm") or installed):
        return settled
    if offered is None:
        return None
    usual = fleet_versions.usual(host, "nvlsm", lambda each: packages.offered_versions(Package("nvlsm", each), offered))
    newest = packages.newest(Package("nvlsm"), offered, any_platform(host.facts).manager)
    return (None if installed else usual) or (upstream(newest) if newest else None)


def _working_version(facts: Facts, record: InstallRecord) -> dict[str, str] | None:
    """Return the variables that would install what the host has, if the collection manages that and it is built."""
    tree = dkms.driver_tree(facts)
    is_complete = "modules" in record and record.get("state") != INSTALLING
    # The record of a first install by 0.2.0 was written while someone else's driver was still there.
    if tree and tree["installed"] and is_complete and Package("", record.get("version")).accepts(tree["version"]):
        return {
            "nvidia_driver_source": record["source"],
            "nvidia_driver_version": tree["version"],
            "nvidia_driver_modules": record["modules"],
        }
    return None


def _flavour(host: Host, record: InstallRecord) -> str:
    """Return `open` or `proprietary`, for the kernel modules."""
    settings = host.settings
    needed_by = {
        model.modules: f"the {model.name} GPUs" for model in devices.gpu_models(host.facts) if model.modules != "either"
    }
    # Old GPUs with no OFED still get a driver, though no GPUDirect.
    dmabuf_is_optional = settings.rdma_gpudirect == "auto" and "proprietary" in needed_by
    if sources.intended_gpudirect(host) == "dmabuf" and not dmabuf_is_optional:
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
    """Return the names of all packages that carry the driver's version."""
    names = [name for name in offered["versions"] if packages.offered_versions(Package(name, version), offered)]
    return sorted({*wanted.locked, *names})


def _at_other_versions(facts: Facts, pending: list[Package], version: str | None, members: list[str]) -> list[Package]:
    """Return the installed parts that have another version. Their dependencies are `>=`, so nothing else moves them."""
    installed = [Package(name, version) for name in members if name in packages.on_disk(facts)]
    return [package for package in packages.missing(facts, installed) if package not in pending]


def _require_ofed_first(step: Step) -> None:
    host = step.host
    ofed_is_there = host.facts["peer_memory"]["offered"] or host.earlier_steps_pending
    if sources.intended_gpudirect(host) == "peermem" and not ofed_is_there:
        step.errors.append(
            f"OFED is not built for {host.kernel}, so the driver's nvidia_peermem would be a stub. Run the ofed role"
            " first, or set ofed_source=inbox."
        )


def _refuse_prebuilt(step: Step) -> None:
    """Refuse a prebuilt driver before DOCA is installed. The peermem role would refuse it only afterwards."""
    host, facts = step.host, step.host.facts
    gets_doca = host.earlier_steps_pending and sources.installs_doca(host) and not stack.has_ofed(facts)
    if not gets_doca or dkms.driver_tree(facts) or sources.intended_gpudirect(host) != "peermem":
        return
    if module := facts["modules"]["installed"].get("nvidia_peermem"):
        cause = f"{module['path']} is a vendor's prebuilt module, which DKMS cannot rebuild against DOCA-OFED"
    elif facts["driver"]["loaded_version"]:
        cause = "The GPU driver that runs has no files on this host, so DKMS cannot rebuild it against DOCA-OFED"
    else:
        return
    step.errors.append(
        f"{cause}. Keep the driver and the distribution's RDMA stack with ofed_source=inbox, or replace the driver"
        " with nvidia_driver_source=nvidia."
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
    step.want(managed_files.NOUVEAU)
    if step.host.facts["kernel"]["initramfs"] and initramfs.uses_dracut(step.host.facts):
        step.want(managed_files.DRACUT)
    step.want(managed_files.PERSISTENCED, present="nvidia-persistenced" in wanted.services)
    if "nvlsm" in wanted.others:
        step.want(managed_files.NVLSM)
    driver_settings.write_files(step, installs_imex=imex.SERVICE in wanted.services)


def _install(step: Step, platform: Platform, pending: list[Package], offered: Offered | None, is_new: bool) -> None:
    facts = step.host.facts
    tools = []
    if platform.manager == "dnf":
        tools += packages.missing(facts, [Package("python3-dnf-plugin-versionlock")])
    if devices.has_nvlink5(facts):
        tools += packages.missing(facts, [Package("infiniband-diags")])
    packages.finish_interrupted(step)
    build_tools.install(step, for_new_modules=is_new, also=tools)
    tree = dkms.driver_tree(facts)
    replaces, repairs = stack.has_driver(facts), way_back.has_lost_its_sources(step.host, DRIVER, tree)
    packages.install(step, "driver", pending, offered, replaces=replaces, is_part=DRIVER.has_package, repairs=repairs)
    if tree and not tree["installed"] and not pending:
        _require_ofed_first(step)
        dkms.build(step, "build_driver", tree)


def _run_services(step: Step, wanted: DriverSet) -> None:
    facts = step.host.facts
    start = step.host.runs_target_kernel and bool(facts["gpus"]) and not stale_modules(facts)
    if start and "nvlsm" in wanted.others and "ib_umad" not in facts["modules"]["loaded"]:
        step.add(Command("load_module", "load ib_umad for nvlsm", ["modprobe", "ib_umad"], subject="ib_umad"))
    for name in wanted.services:
        if name == imex.SERVICE:
            driver_settings.run_imex(step, is_managed=True)
        else:
            step.service(name, state="started" if start else None)
