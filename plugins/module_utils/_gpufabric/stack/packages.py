"""Packages that a step wants, held against those installed and those on offer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..common import Data, InputError, listed, version_of
from . import repository
from .step import Host, Step


class Package(NamedTuple):
    name: str
    version: str | None = None  # the whole version, or its leading parts

    def accepts(self, version: str) -> bool:
        wanted = (self.version or "").split(":")[-1].rstrip("*.-")
        return not wanted or bool(re.match(rf"{re.escape(wanted)}($|[^0-9])", version.split(":")[-1]))

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


def upstream(version: str) -> str:
    return re.split(r"[-+~]", version.split(":")[-1])[0]


def missing(facts: Data, wanted: Iterable[Package]) -> list[Package]:
    installed = facts["packages"]
    return [
        package for package in wanted if package.name not in installed or not package.accepts(installed[package.name])
    ]


def on_disk(facts: Data) -> dict[str, str]:
    """Installed packages, and at a version that nothing accepts, those that are only half so."""
    return {**facts["packages"], **dict.fromkeys(facts.get("half_installed", []), "none")}


def newest(package: Package, answer: Data) -> str | None:
    offered = [version for version in answer["versions"].get(package.name, []) if package.accepts(version)]
    return max(offered, key=lambda version: version_of(version.split(":")[-1]), default=None)


def require_offered(wanted: Iterable[Package], answer: Data, where: str, remedy: str) -> None:
    def others(package: Package) -> str:
        versions = sorted({upstream(version) for version in answer["versions"].get(package.name, [])}, key=version_of)
        return f" (it has {listed(versions[-8:])})" if versions else ""

    lacking = [f"{package}{others(package)}" for package in wanted if newest(package, answer) is None]
    if lacking:
        raise InputError(f"{where} does not offer {listed(lacking)}. {remedy}")


def install(step: Step, manager: str, wanted: list[Package], answer: Data | None) -> None:
    def spec(package: Package) -> str:
        if not package.version:
            return package.name
        version = (answer and newest(package, answer)) or f"{package.version}*"
        return f"{package.name}{'=' if manager == 'apt' else '-'}{version}"

    step.packages(manager, "present", [spec(package) for package in wanted])


def install_from_distribution(step: Step, manager: str, wanted: list[Package]) -> None:
    if not wanted:
        return
    remedy = "Enable a source that has it"
    if manager == "dnf" and Package("dkms") in wanted:
        remedy += " (dkms is in EPEL)"
    if headers(step.host, manager) in wanted:
        remedy += f"; if the headers of {step.host.kernel} are gone from the archive, boot a newer kernel first"
    answer = None
    with step.collecting_errors():
        answer = repository.ask(step.host, None, manager, [package.name for package in wanted])
        if answer:
            require_offered(wanted, answer, "The host's package configuration", f"{remedy}.")
    install(step, manager, wanted, answer)


def headers(host: Host, manager: str) -> Package:
    if manager == "apt":
        return Package(f"linux-headers-{host.kernel}")
    release, _, flavour = host.kernel.partition("+")
    return Package(f"kernel-{flavour}-devel" if flavour else "kernel-devel", release.rpartition(".")[0])


def build_tools(host: Host, manager: str) -> list[Package]:
    """What DKMS still lacks, to build for the target kernel."""
    lacking = missing(host.facts, map(Package, ("dkms", "gcc", "make")))
    return lacking if host.facts["kernel"]["headers"] else [*lacking, headers(host, manager)]


def finish_interrupted(step: Step) -> None:
    if step.host.facts["dpkg_interrupted"]:
        # It may fail on the very package that the next batch replaces.
        step.run("finish an interrupted dpkg run", "dpkg", "--configure", "--pending", disruptive=True, may_fail=True)
