"""AMD's driver, amdgpu-dkms, built against the RDMA stack."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, upstream
from ....module_utils._gpufabric.package_names import AMD_FIRMWARE, AMD_MODULES
from ....module_utils._gpufabric.state import amdgpu
from ..install import amd_release, build_tools, dkms, dnf_locks, packages, repository, requirements, sources, way_back
from ..install.package import Package
from ..install.platform import require_package_manager
from ..install.record import AMD_DRIVER, INSTALLING, InstallRecord, install_record, is_managed, with_state
from ..install.repository import Repository
from ..work.host import Host, Offered
from ..work.step import Step

_LOCKED = (AMD_MODULES, AMD_FIRMWARE)


class _Origin(NamedTuple):
    repository: Repository | None  # None where the host's own sources have the packages
    directory: str = ""
    offered: Offered | None = None  # None if the repository was not asked


def plan(step: Step) -> None:
    host = step.host
    chosen, reason = sources.of_amd_driver(host)
    if chosen != "existing":
        _manage(step, chosen, reason)
        return
    if not sources.concerns_amd(host):
        return
    step.choice = f"AMD's driver is not installed or upgraded, because {reason}."
    if host.settings.amd_driver_extra_packages:
        raise InputError(
            f"amd_driver_extra_packages come with a driver that this collection manages, and here {reason}. Install"
            " them yourself, or set amd_driver_source=amd."
        )
    if host.settings.amd_driver_source == "auto" and paths.AMD_RECORD in host.facts["files"]:
        # The record is from a run that never finished, and its lock would move someone else's driver.
        step.delete_record(paths.AMD_RECORD)
        _remove_files(step)
    step.delete_record(paths.AMD_EARLIER)
    rebuild(step)


def plan_restore(step: Step) -> None:
    way_back.restore(step, AMD_DRIVER, plan, _remove_files)


def rebuild(step: Step) -> None:
    """Build amdgpu again if it has no peer memory, or was built against another OFED, whoever installed it."""
    host, tree = step.host, dkms.amdgpu_tree(step.host.facts)
    if host.settings.amd_driver_source == "existing" and not amdgpu.is_linked_to_rdma(host.facts):
        return  # it loads beside any OFED, and the operator has asked for no change
    if tree and amdgpu.build_fault(host.facts) and not host.earlier_steps_pending:
        requirements.before_building(step)
        build_tools.install(step, for_new_modules=True)
        dkms.build(step, "build_driver", tree, again=True)
    elif tree and host.earlier_steps_pending and sources.installs_doca(host):
        step.notes.append("amdgpu is built again if it does not match the new OFED.")


def _manage(step: Step, chosen: str, reason: str) -> None:
    host, facts = step.host, step.host.facts
    stored = install_record(host, AMD_DRIVER) if is_managed(host, AMD_DRIVER) else InstallRecord()
    release = amd_release.choose(host, stored)
    # Only AMD's own layout has a directory for each release. Any other repository has whichever it has.
    is_by_directory = chosen == "amd" and not host.settings.amd_driver_repo_url
    is_named = is_by_directory or bool(host.settings.amd_driver_version)
    is_settled = "locked" in stored and (stored.get("release") == release.name or not is_named)
    locked = stored["locked"] if is_settled else {}
    extras = packages.missing(facts, map(Package, host.settings.amd_driver_extra_packages))
    has_work = not is_settled or extras or _missing(host, locked) or paths.AMD_EARLIER in facts["files"]
    origin = _origin(host, chosen, release.name, stored if is_settled else InstallRecord(), must_ask=bool(has_work))
    if origin.offered:
        locked = locked or _versions(host, origin, release.name if is_named and not is_by_directory else None)
        remedy = "Correct amd_driver_version, amd_driver_extra_packages or the mirror."
        packages.require_offered([*_missing(host, locked), *extras], origin.offered, _name_of(origin), remedy)

    pending = _missing(host, locked) if locked else [Package(name) for name in _LOCKED]
    is_new = any(package.name == AMD_MODULES for package in pending)
    step.choice = f"AMD's driver is managed, because {reason}."
    if is_new:
        which = f" It is {release.name}, because {release.reason}." if is_named else ""
        step.choice = f"AMD's driver is installed, because {reason}.{which}"
        requirements.before_installing(step)
    way_back.keep(step, AMD_DRIVER, _working_version(host, stored) if is_new else None)
    tree = dkms.amdgpu_tree(facts)
    if not pending and way_back.has_lost_its_sources(host, AMD_DRIVER, tree):
        pending = [Package(AMD_MODULES, locked[AMD_MODULES])]

    record = InstallRecord(source=chosen, locked=locked, directory=origin.directory)
    if name := release.name if is_named else amd_release.of_package(locked.get(AMD_MODULES, "")):
        record["release"] = name
    _write_files(
        step, origin, record, stored, installs=is_new, is_built=not pending and bool(tree and tree["installed"])
    )
    _install(step, [*pending, *extras], origin.offered, is_new)
    if not pending:
        step.delete_record(paths.AMD_EARLIER)


def _origin(host: Host, chosen: str, release: str, stored: InstallRecord, *, must_ask: bool) -> _Origin:
    names = [*_LOCKED, *host.settings.amd_driver_extra_packages]
    if chosen == "preconfigured":
        return _Origin(None, "", repository.ask(host, None, names) if must_ask else None)
    places = amd_release.repositories(host, release)
    if (directory := stored.get("directory")) in places:
        places = {str(directory): places[str(directory)]}
    errors = []
    for directory, place in places.items():
        if not must_ask and repository.current_key(host, place, stored):
            return _Origin(place, directory)
        try:
            return _Origin(place, directory, repository.ask(host, place, names))
        except InputError as error:
            errors.append(str(error))
    raise InputError("\n".join(errors))


def _versions(host: Host, origin: _Origin, release: str | None) -> dict[str, str]:
    """Return the whole version to lock for each package. With a `release`, only its packages count."""
    offered, manager = origin.offered, require_package_manager(host.facts)
    found = {}
    for name in _LOCKED:
        versions = offered["versions"].get(name, []) if offered else []
        if release:
            versions = [each for each in versions if amd_release.of_package(each) == release.removesuffix(".0")]
        present = host.facts["packages"].get(name)
        kept = [each for each in versions if present and Package(name, present).accepts(each)]
        if not versions:
            raise InputError(
                f"{_name_of(origin)} does not offer {name}{f' of release {release}' if release else ''}. Correct"
                " amd_driver_version or the mirror."
            )
        found[name] = packages.latest(kept or versions, manager)
    return found


def _missing(host: Host, locked: dict[str, str]) -> list[Package]:
    return packages.missing(host.facts, [Package(name, version) for name, version in locked.items()])


def _name_of(origin: _Origin) -> str:
    return origin.repository.url if origin.repository else packages.HOST_SOURCES


def _working_version(host: Host, record: InstallRecord) -> dict[str, str] | None:
    """Return the variables that would install what the host has, if the collection manages that and it is built."""
    tree = dkms.amdgpu_tree(host.facts)
    is_complete = "release" in record and record.get("state") != INSTALLING
    if tree and tree["installed"] and is_complete and not _missing(host, record.get("locked", {})):
        return {"amd_driver_source": record["source"], "amd_driver_version": record["release"]}
    return None


def _write_files(
    step: Step, origin: _Origin, record: InstallRecord, stored: InstallRecord, *, installs: bool, is_built: bool
) -> None:
    host, locked = step.host, record["locked"]
    if origin.repository:
        record["key"] = repository.current_key(host, origin.repository, stored)
        if origin.offered:
            record["key"] = repository.add_key(step, origin.repository, origin.offered)
        repository.add_source(step, origin.repository)
    else:
        repository.remove_source(step, AMD_DRIVER.repository)
    step.want(managed_files.AMD_ACCESS)
    if not locked:
        step.notes.append("The key and the lock of AMD's driver follow from the repository when site runs.")
        return
    record["version"] = upstream(locked[AMD_MODULES])
    way_back.write_record(step, AMD_DRIVER, with_state(record, host, AMD_DRIVER, installs=installs, is_built=is_built))
    if require_package_manager(host.facts) == "apt":
        step.want(managed_files.at(paths.APT_PREFERENCES.format(AMD_DRIVER.repository)), {"versions": locked})
    else:
        dnf_locks.render(step, dnf_locks.AMD_DRIVER, [f"{name}-{each}" for name, each in sorted(locked.items())], "")


def _install(step: Step, pending: list[Package], offered: Offered | None, is_new: bool) -> None:
    host, facts = step.host, step.host.facts
    tree = dkms.amdgpu_tree(facts)
    rebuilds = bool(amdgpu.build_fault(facts)) and not is_new and not host.earlier_steps_pending
    packages.finish_interrupted(step)
    build_tools.install(step, for_new_modules=is_new, also=_companions(host, is_new))
    repairs = way_back.has_lost_its_sources(host, AMD_DRIVER, tree)
    packages.install(step, AMD_DRIVER.work, pending, offered, is_part=AMD_DRIVER.has_package, repairs=repairs)
    if not pending:
        dkms.build(step, "build_driver", tree, again=rebuilds)


def _companions(host: Host, is_new: bool) -> list[Package]:
    if require_package_manager(host.facts) == "dnf":
        return packages.missing(host.facts, [Package("python3-dnf-plugin-versionlock")])
    if not is_new or host.facts["os"]["id"] != "ubuntu":
        return []
    # Most of Ubuntu's kernels keep the DRM helpers that amdgpu needs in a package of their own.
    extra = packages.missing(host.facts, [Package(f"linux-modules-extra-{host.kernel}")])
    offered = repository.ask(host, None, [package.name for package in extra]) if extra else None
    return [package for package in extra if offered is None or packages.offered_versions(package, offered)]


def _remove_files(step: Step) -> None:
    repository.remove_all(step, AMD_DRIVER.repository)
    step.delete(managed_files.AMD_ACCESS.path)
    dnf_locks.lift(step, dnf_locks.AMD_DRIVER)
