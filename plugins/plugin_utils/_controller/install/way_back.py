"""What to do when an install fails: go back to the earlier version, or undo a first install."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.settings.variables import normalise
from ..work.host import Host
from ..work.items import Command
from ..work.step import Step
from . import initramfs, ownership, package_record, packages, removal, repository
from .platform import package_manager
from .record import INSTALLING, InstallRecord, Part, install_record

_NO_VERSION = "no version"


class _EarlierVersion(TypedDict, total=False):
    """This record lasts from before the packages change until the new modules are built."""

    variables: dict[str, str]


def keep(step: Step, part: Part, variables: dict[str, str] | None) -> None:
    """Record the version to roll back to.

    `variables` would install what the host has now, if that works. An unfinished upgrade keeps its own record.
    """
    if part.earlier in step.host.facts["files"]:
        step.earlier_version = _describe(_recorded(step.host, part))
    elif variables:
        step.write(part.earlier, to_document({"variables": variables}))
        step.earlier_version = _describe(variables)


def has_lost_its_sources(host: Host, part: Part, tree: object) -> bool:
    """Return whether an interrupted upgrade has left the part without its DKMS sources.

    A package that a power cut broke is removed by force, and the metapackage that needs it still looks installed.
    """
    return part.earlier in host.facts["files"] and not tree and package_manager(host.facts) == "apt"


def write_record(step: Step, part: Part, record: InstallRecord) -> None:
    step.write(part.record, to_document(record))
    if record.get("state") == INSTALLING:
        step.earlier_version = _NO_VERSION


def restore(step: Step, part: Part, plan: Callable[[Step], None], remove_files: Callable[[Step], None]) -> None:
    """Plan the role with the recorded variables, or plan the removal of a first install."""
    host = step.host
    if install_record(host, part).get("state") == INSTALLING:
        remove_files(step)
        _undo(step, part)
    elif variables := _recorded(host, part):
        try:
            checked = normalise(variables)
        except InputError as error:
            raise InputError(f"{part.earlier} is damaged: {error} Delete it, and run site again.") from error
        earlier = replace(host.settings, **{name: getattr(checked, name) for name in variables})
        step.host = replace(host, settings=earlier)
        plan(step)


def outcome(part: Part, host: Host, restored: str) -> str:
    """Return what to add to the failure. `restored` describes the version that the run went back to, if it tried."""
    if install_record(host, part).get("state") == INSTALLING:
        return f"The install of {part.title} could not be undone. Run site to finish it, or remove to undo it."
    if variables := _recorded(host, part):
        return f"The earlier version could not be restored. To go back, run site with {_describe(variables)}."
    if restored == _NO_VERSION:
        is_undone = part.record not in host.facts["files"]
        return f"The install of {part.title} was undone, and the host was not rebooted." if is_undone else ""
    return f"The earlier version was restored: {restored}." if restored else ""


def _undo(step: Step, part: Part) -> None:
    host, facts = step.host, step.host.facts
    earlier, recorded = install_record(host, part).get("earlier_packages", {}), package_record.recorded(host)
    added = set(ownership.added_by_unfinished_install(host, part))
    before = package_record.before_first_install(host)
    tools = removal.build_tools(step, [part])
    names = [*recorded.get(part.work, []), *added.intersection(facts["half_installed"])]
    removal.remove_packages(step, names, [*added, *tools, *recorded.get(package_record.REMOVING, [])], before)
    removal.restore_packages(step, earlier)
    if "dkms" in tools or "dkms" not in packages.on_disk(facts):
        repository.remove_source(step, "epel")  # it was added for dkms alone
    if part.work in recorded and facts["kernel"]["initramfs"]:
        step.add(Command("initramfs", "remove the modules from each initramfs", initramfs.rebuild_all(facts)))
    gone = {part.work, package_record.REMOVING}
    there = packages.on_disk(facts).keys()
    left = {work: names for work, names in recorded.items() if work not in gone and there & set(names) - set(before)}
    if left:
        step.write(paths.PACKAGE_RECORD, to_document({"packages": left}))
    else:
        step.delete_record(paths.PACKAGE_RECORD)
        step.delete_record(paths.PACKAGES_BEFORE)
    step.delete_record(part.record)
    step.uninstalls, step.earlier_version = True, _NO_VERSION


def _recorded(host: Host, part: Part) -> dict[str, str]:
    return host.stored(part.earlier, _EarlierVersion).get("variables", {})


def _describe(variables: dict[str, str]) -> str:
    return listed(f"{name}={value}" for name, value in variables.items())
