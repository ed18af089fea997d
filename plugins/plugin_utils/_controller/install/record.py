"""The record of each part of the stack, and what it proves about who installed that part."""

from __future__ import annotations

from typing import Callable, NamedTuple, TypedDict

from ....module_utils._gpufabric import managed_files, package_names, paths
from ....module_utils._gpufabric.common import InputError
from ..work.host import Host
from .package import Package

_SOURCES = ("nvidia", "amd", "preconfigured", "inbox", "distribution")
# `adopted` is for packages that someone else installed, and that the operator has handed over.
INSTALLING, INSTALLED, ADOPTED = "installing", "installed", "adopted"
# Only a run that got past the installs writes these.
_WRITTEN_AFTERWARDS = (paths.RAIL_RECORD, managed_files.PAM_LIMITS.path, paths.COMMAND)


class KeyRecord(TypedDict):
    fingerprints: list[str]  # those that were trusted
    sha256: str | None  # of the file that was written for them


class InstallRecord(TypedDict, total=False):
    source: str
    version: str  # 0.2.0 recorded only the driver's
    # Only of NVIDIA's driver.
    modules: str
    members: list[str]  # the packages that are locked at its version
    former_members: list[str]  # those of an earlier version that are still to be removed
    nvlsm: str
    # Only of AMD's driver.
    release: str
    directory: str  # under the release's, in AMD's repository
    locked: dict[str, str]  # the whole version of each package
    key: KeyRecord | None
    state: str  # 0.2.0 recorded none
    # During the first install, the versions of the packages that it may replace. Then, of those that it did replace.
    earlier_packages: dict[str, str]


class Part(NamedTuple):
    """The RDMA stack, or one vendor's GPU driver."""

    title: str
    role: str
    work: str  # the name under which its packages are installed and recorded
    repository: str
    record: str
    earlier: str  # the record of the version to go back to
    has_package: Callable[[str], bool]
    has_version_in: Callable[[str], object]  # whether a package carries the version in the record


OFED = Part(
    "DOCA-OFED",
    "ofed",
    "doca",
    "doca",
    paths.OFED_RECORD,
    paths.OFED_EARLIER,
    package_names.is_rdma_part,
    package_names.DOCA_PROFILE.fullmatch,
)
DRIVER = Part(
    "the NVIDIA driver",
    "nvidia_driver",
    "driver",
    "cuda",
    paths.DRIVER_RECORD,
    paths.DRIVER_EARLIER,
    package_names.is_nvidia_part,
    package_names.is_driver,
)
AMD_DRIVER = Part(
    "AMD's driver",
    "amd_driver",
    "amdgpu",
    "amdgpu",
    paths.AMD_RECORD,
    paths.AMD_EARLIER,
    package_names.is_amd_part,
    lambda name: name == package_names.AMD_MODULES,
)
PARTS = (OFED, DRIVER, AMD_DRIVER)


def install_record(host: Host, part: Part) -> InstallRecord:
    """Return a part's record, which is empty if the collection never set out to install it."""
    example = "amd" if part is AMD_DRIVER else "nvidia"
    remedy = (
        f"Delete it, and run again with {part.role}_source set to the source that was installed, such as {example}."
    )
    record = host.stored(part.record, InstallRecord, remedy)
    if part.record in host.facts["files"] and record.get("source") not in _SOURCES:
        raise InputError(f"{part.record} is damaged: it has no usable `source`. {remedy}")
    return record


def is_managed(host: Host, part: Part) -> bool:
    """Return whether the record is about the packages that are on the host.

    A record is written before the install. If that run was stopped, the operator may have installed the part since.
    """
    record, files = install_record(host, part), host.facts["files"]
    if record.get("state") == INSTALLING:
        earlier = record.get("earlier_packages", {})
        is_as_found = all(earlier.get(name) == version for name, version in _versions(host, part).items())
        return is_as_found or has_recorded_version(host, part)
    evidence = [paths.APT_SOURCE.format(part.repository), paths.DNF_SOURCE.format(part.repository), part.earlier]
    has_evidence = any(path in files for path in (*evidence, *_WRITTEN_AFTERWARDS))
    needs_no_source_file = record.get("source") != "nvidia" and "version" in record
    return bool(record) and ("state" in record or has_evidence or needs_no_source_file)


def has_recorded_version(host: Host, part: Part) -> bool:
    """Return False if the host has only other versions of the part than the recorded one."""
    recorded, versions = Package("", install_record(host, part).get("version")), _versions(host, part).values()
    return not versions or any(map(recorded.accepts, versions))


def with_state(record: InstallRecord, host: Host, part: Part, *, installs: bool, is_built: bool) -> InstallRecord:
    """Add how far the install is. A record of an earlier release gains nothing."""
    facts, stored = host.facts, install_record(host, part)
    installed = {name: version for name, version in facts["packages"].items() if part.has_package(name)}
    state, earlier = stored.get("state"), stored.get("earlier_packages", {})
    is_there = (
        _versions(host, part) or any(map(part.has_package, facts["half_installed"])) or part.earlier in facts["files"]
    )
    if stored.get("source") == "inbox" or not is_managed(host, part) or not (is_there or state == INSTALLING):
        state, earlier = (INSTALLING, installed) if installs else (ADOPTED, {})
    elif state == INSTALLING and is_built and not installs:
        state, earlier = INSTALLED, {name: old for name, old in earlier.items() if installed.get(name) != old}
    result = record.copy()
    if state:
        result["state"] = state
    if earlier:
        result["earlier_packages"] = earlier
    return result


def _versions(host: Host, part: Part) -> dict[str, str]:
    return {name: version for name, version in host.facts["packages"].items() if part.has_version_in(name)}
