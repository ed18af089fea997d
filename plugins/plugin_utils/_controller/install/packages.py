"""Packages that a step wants, compared with those installed and those on offer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Callable

from ....module_utils._gpufabric.common import InputError, listed, upstream, version_of
from ....module_utils._gpufabric.facts import Facts
from ..work.host import Offered
from ..work.items import Command, Packages, Trial
from ..work.step import Step
from . import package_record, repository
from .package import Package
from .platform import require_package_manager
from .version_order import version_key

HOST_SOURCES = "The host's package configuration"
_VERSIONS_SHOWN = 8


def installed(facts: Facts) -> dict[str, str]:
    """Return the versions by name. A list that could not be read is not taken for an empty one."""
    failure = facts.get("read_failures", {}).get("packages")
    if failure:
        raise InputError(f"The installed packages cannot be listed: {failure}. Repair the package database.")
    return facts["packages"]


def missing(facts: Facts, wanted: Iterable[Package]) -> list[Package]:
    versions = installed(facts)
    return [
        package for package in wanted if package.name not in versions or not package.accepts(versions[package.name])
    ]


def on_disk(facts: Facts) -> dict[str, str]:
    """Return the installed packages. A half-installed one has a version that nothing accepts."""
    return {**installed(facts), **dict.fromkeys(facts["half_installed"], "none")}


def offered_versions(package: Package, offered: Offered) -> list[str]:
    return [version for version in offered["versions"].get(package.name, []) if package.accepts(version)]


def newest(package: Package, offered: Offered, manager: str) -> str | None:
    versions = offered_versions(package, offered)
    return latest(versions, manager) if versions else None


def latest(versions: Iterable[str], manager: str) -> str:
    return max(versions, key=lambda version: version_key(manager, version))


def require_offered(wanted: Iterable[Package], offered: Offered, where: str, remedy: str) -> None:
    lacking = []
    for package in wanted:
        if not offered_versions(package, offered):
            others = sorted(set(map(upstream, offered["versions"].get(package.name, []))), key=version_of)
            lacking.append(f"{package} (it has {listed(others[-_VERSIONS_SHOWN:])})" if others else str(package))
    if lacking:
        raise InputError(f"{where} does not offer {listed(lacking)}. {remedy}")


def install(
    step: Step,
    name: str,
    wanted: list[Package],
    offered: Offered | None,
    *,
    replaces: bool = False,
    disruptive: bool = True,
    trial: Trial | None = None,
    is_part: Callable[[str], bool] = lambda __: False,
    repairs: bool = False,
) -> None:
    if not wanted:
        return
    host, manager = step.host, require_package_manager(step.host.facts)
    specs = [spec(package, offered, manager) for package in wanted]
    there = {*on_disk(host.facts), *(offered.get("installed", {}) if offered else ())}
    names = [package.name for package in wanted]
    # A package that the host had stays the operator's. But apt forgets that one was a dependency once it is named.
    dependencies = set(offered.get("dependencies", []) if offered else ()).intersection(names)
    record = package_record.with_names(host, {name: set(names) - there, package_record.DEPENDENCIES: dependencies})
    left = remnants(host.facts, lambda each: each in names or is_part(each))
    work = Packages(name, manager, "present", specs, replaces, record=record, trial=trial, remnants=left)
    step.add(replace(work, clears_up=repairs or any(map(is_part, host.facts["half_installed"]))), disruptive=disruptive)


def remnants(facts: Facts, is_concerned: Callable[[str], bool]) -> list[str]:
    return [remnant for name, remnant in facts.get("package_remnants", {}).items() if is_concerned(name)]


def install_from_distribution(step: Step, name: str, wanted: list[Package], *, disruptive: bool = True) -> None:
    offered = None
    with step.collecting_errors():
        if wanted:
            require_package_manager(step.host.facts)
            offered = repository.ask(step.host, None, [package.name for package in wanted])
        if offered:
            require_offered(wanted, offered, HOST_SOURCES, "Enable a source that has it.")
    install(step, name, wanted, offered, disruptive=disruptive)


def finish_interrupted(step: Step) -> None:
    if step.host.facts["dpkg_interrupted"]:
        # It may fail on the very package that is replaced next.
        argv = ["dpkg", "--configure", "--pending"]
        step.add(Command("finish_dpkg", "finish an interrupted dpkg run", argv, may_fail=True), disruptive=True)


def spec(package: Package, offered: Offered | None, manager: str) -> str:
    if not package.version:
        return package.name
    version = newest(package, offered, manager) if offered else None
    separator = "=" if manager == "apt" else "-"
    return f"{package.name}{separator}{version or package.version + '*'}"
