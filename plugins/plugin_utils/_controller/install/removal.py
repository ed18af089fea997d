"""Removing packages that the collection installed, and bringing back those that they replaced."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ..work.items import Packages
from ..work.step import Step
from . import dkms, package_record, packages, repository
from .package import Package
from .platform import package_manager
from .record import AMD_DRIVER, DRIVER, OFED, PARTS, Part

_DOCA_TREES = ("mlnx-*", "iser", "isert", "srp", "knem", "xpmem", "kernel-mft*")


def remove_packages(step: Step, names: Iterable[str], unless_needed: Iterable[str], spared: Iterable[str]) -> list[str]:
    """Return the names of all that would be removed. `spared` stay though nothing needs them any more."""
    host, required = step.host, set(names)
    optional = set(unless_needed) - required
    if host.resolve_removal is None or not (required or optional):
        return []
    manager = package_manager(host.facts)
    outcome = host.resolve_removal(
        {"manager": manager, "names": sorted(required), "unless_needed": sorted(optional), "spared": sorted(spared)}
    )
    if outcome["error"]:
        raise InputError(f"The packages cannot be removed. {outcome['error']} Correct that, and run again.")
    if outcome["dependents"] and "removals" not in host.settings.rdma_preflight_ignore:
        raise InputError(
            f"Removing OFED and the driver would take {listed(outcome['dependents'])} along. Remove that yourself, or"
            " add removals to rdma_preflight_ignore."
        )
    if outcome["kept"]:
        step.notes.append(f"Other software needs {listed(outcome['kept'])}, which is kept.")
    if removed := outcome["removed"]:
        record = package_record.with_names(host, {package_record.REMOVING: removed})
        remnants = packages.remnants(host.facts, removed.__contains__)
        work = Packages(
            "remove",
            manager,
            "absent",
            removed,
            purge=True,
            record=record,
            remnants=remnants,
            edited_files=outcome["edited"],
        )
        step.add(work, disruptive=True)
    return outcome["removed"]


def build_tools(step: Step, leaving: Collection[Part]) -> list[str]:
    """Return the build tools that the collection installed, unless a DKMS tree stays that needs them."""
    facts = step.host.facts
    driver = dkms.driver_tree(facts) if DRIVER in leaving else None
    trees = [
        *(_DOCA_TREES if OFED in leaving else ()),
        *([driver["name"], *managed_files.AFTER_DRIVER] if driver else []),
        *(["amdgpu"] if AMD_DRIVER in leaving else []),
    ]
    if any(not any(fnmatch.fnmatchcase(tree["name"], name) for name in trees) for tree in facts["dkms"]):
        return []
    return package_record.recorded(step.host).get("build_tools", [])


def restore_packages(step: Step, earlier: dict[str, str]) -> None:
    """Install these versions again, or else the newest that the host's own sources offer.

    DOCA's rdma-core has a higher version than any distribution's, so it would never get an update again.
    """
    host = step.host
    present = packages.on_disk(host.facts)
    changed = [Package(name, version) for name, version in earlier.items() if present.get(name) != version]
    if not changed:
        return
    ours = [path.format(part.repository) for path in (paths.APT_SOURCE, paths.DNF_SOURCE) for part in PARTS]
    try:
        offered = repository.ask(host, None, [package.name for package in changed], {"ignored_sources": ours})
    except InputError as error:
        step.notes.append(f"The earlier versions of {listed(changed)} are not restored. {error}")
        return
    if offered is None:
        return
    manager, specs = package_manager(host.facts), []
    for package in changed:
        if package.version and packages.offered_versions(package, offered):
            specs.append(packages.spec(package, offered, manager))
        elif not offered["versions"].get(package.name):
            step.notes.append(f"No source of the host offers {package} any more, so it is not restored.")
        elif not packages.offered_versions(Package(package.name, present.get(package.name, "none")), offered):
            newest = Package(package.name, packages.newest(Package(package.name), offered, manager))
            specs.append(packages.spec(newest, offered, manager))
    if specs:
        step.add(Packages("restore", manager, "present", specs, replaces=True), disruptive=True)
