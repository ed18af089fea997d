"""The four packages of NVIDIA's container toolkit: where they come from, their version, and its lock."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, upstream, version_of
from ....module_utils._gpufabric.documents import to_document
from ..work.host import Host, Offered
from ..work.step import Step
from . import dnf_locks, packages, repository, sources
from .package import Package
from .platform import platform_of, require_package_manager
from .record import InstallRecord, KeyRecord
from .repository import Repository

NAMES = [
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
]
_FIXES_ESCAPE = "1.19.1"  # CVE-2026-24260


class _Record(TypedDict, total=False):
    has_repository: bool  # whether the toolkit's own repository was added
    version: str
    key: KeyRecord | None


def install(step: Step) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    manager, stored = require_package_manager(facts), host.stored(paths.TOOLKIT_RECORD, _Record)
    installed = upstream(packages.installed(facts).get(NAMES[0], ""))
    version = settings.container_toolkit_version or stored.get("version") or installed or None
    own = repository.toolkit(manager, facts["os"]["architecture"], settings)
    has_repository = own.is_mirror or stored.get("has_repository", False)
    key = repository.current_key(host, own, InstallRecord(key=stored.get("key"))) if has_repository else None
    offered = None
    if packages.missing(facts, _at(version)) or (has_repository and not key):
        offered = None if has_repository else _without_own_repository(host, version)
        if offered is None and host.ask_repository:
            has_repository, offered = True, repository.ask(host, own, NAMES)
            key = repository.add_key(step, own, offered) if offered else None
    if offered:
        version = version or _newest(offered)
        remedy = "Correct container_toolkit_version or container_toolkit_mirror."
        packages.require_offered(packages.missing(facts, _at(version)), offered, own.url, remedy)
    if version and version_of(version) < version_of(_FIXES_ESCAPE):
        step.notes.append(
            f"The toolkit {version} has CVE-2026-24260. Set container_toolkit_version={_FIXES_ESCAPE} or later."
        )
    if version and (key or not has_repository):
        step.write(paths.TOOLKIT_RECORD, to_document(_Record(has_repository=has_repository, version=version, key=key)))
        _lock(step, manager, version)
    if has_repository:
        repository.add_source(step, own)
    packages.finish_interrupted(step)
    if manager == "dnf":
        plugin = packages.missing(facts, [Package("python3-dnf-plugin-versionlock")])
        packages.install_from_distribution(step, "versionlock", plugin)
    # Their scripts reload systemd, which takes the GPUs from containers that got them through the old hook.
    packages.install(step, "toolkit", packages.missing(facts, _at(version)), offered)


def _at(version: str | None) -> list[Package]:
    return [Package(name, version) for name in NAMES]


def _without_own_repository(host: Host, version: str | None) -> Offered | None:
    """Return the answer of a source that the host has, or is about to get, if that offers all four packages."""
    candidates: list[Repository | None] = [None]
    has_source = any(pattern.format("cuda") in host.facts["files"] for pattern in (paths.APT_SOURCE, paths.DNF_SOURCE))
    if sources.of_driver(host).source == "nvidia" and (has_source or host.earlier_steps_pending):
        candidates.insert(0, repository.cuda(platform_of(host.facts), host.facts["os"]["architecture"], host.settings))
    for candidate in candidates:
        offered = repository.ask(host, candidate, NAMES)
        if offered and all(packages.offered_versions(package, offered) for package in _at(version)):
            return offered
    return None


def _newest(offered: Offered) -> str:
    """Return the newest version that has all four packages, leaving out release candidates."""
    each = [
        {upstream(version) for version in offered["versions"].get(name, []) if "~" not in version} for name in NAMES
    ]
    if not (complete := set.intersection(*each)):
        raise InputError("No version of the container toolkit is on offer whole. Check container_toolkit_mirror.")
    return max(complete, key=version_of)


def _lock(step: Step, manager: str, version: str) -> None:
    if manager == "apt":
        step.want(managed_files.at(paths.APT_PREFERENCES.format("toolkit")), {"names": NAMES, "version": version})
    else:
        dnf_locks.render(step, dnf_locks.TOOLKIT, NAMES, version)
