"""Which packages `remove` may take: only those that the records show the collection to have installed."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.state import devices
from ..work.host import Host
from ..work.step import Step
from . import package_record, packages
from .record import (
    ADOPTED,
    AMD_DRIVER,
    DRIVER,
    INSTALLING,
    OFED,
    PARTS,
    Part,
    has_recorded_version,
    install_record,
    is_managed,
)

_DRIVER_OF_0_1_1 = re.compile(
    r"nvidia-open|cuda-drivers|nvidia-(headless|utils)-[0-9]+-server(-open)?|nvidia(-open)?-kernel-dkms|libcuda1|nvidia-smi"
)
_MODULES = re.compile(r"mlnx-of\w+[-_]kernel-dkms|nvidia-(kernel(-open)?-dkms|dkms.*)|kmod-nvidia-\w+-dkms|amdgpu-dkms")
_DOCA_NUMBERING = re.compile(r"2[0-9]{3}\.")  # such as 2510.0.11, where rdma-core's own versions have two digits


def own_packages(step: Step, part: Part) -> list[str]:
    """Return the packages of this part that the collection asked for. Their dependencies follow them."""
    host = step.host
    source, record = getattr(host.settings, f"{part.role}_source"), install_record(host, part)
    recorded = package_record.recorded(host).get(part.work, [])
    present = [name for name in packages.on_disk(host.facts) if part.has_version_in(name)]
    if record:
        is_changing = part.earlier in host.facts["files"]
        is_proven = is_managed(host, part) and (is_changing or has_recorded_version(host, part))
    else:
        is_proven = source != "auto"  # the record was damaged, and the operator has named the source in its place
    names = recorded if is_proven and source != "existing" and record.get("source") != "inbox" else []
    if is_proven and record and not names and "state" not in record and source != "existing":
        names = _of_release_0_1_1(host, part) if record["source"] != "inbox" else []
    if present and source != "existing" and (record or recorded) and not is_whole_part(part, names):
        step.notes.append(
            f"{listed(present)} stays, as no record shows that this collection installed that version. Remove it with"
            " the package manager if you want it gone."
        )
    return names


def kernel_module_packages(host: Host, part: Part) -> list[str]:
    """Return the packages of the part's own kernel modules. It is not gone until they are."""
    return [name for name in packages.on_disk(host.facts) if part.has_package(name) and _MODULES.fullmatch(name)]


def added_by_unfinished_install(host: Host, part: Part) -> list[str]:
    """Return what a first install has added so far. dpkg may not have noted yet which of these are dependencies."""
    record = install_record(host, part)
    if record.get("state") != INSTALLING or not is_managed(host, part):
        return []
    earlier = record.get("earlier_packages", {})
    return [name for name in packages.on_disk(host.facts) if part.has_package(name) and name not in earlier]


def is_whole_part(part: Part, names: list[str]) -> bool:
    """Return whether these packages are a whole OFED or driver, and not additions to someone else's."""
    return any(map(part.has_version_in, names))


def was_installed(host: Host) -> bool:
    """Return whether the collection installed OFED or the driver, though their packages may be gone by now."""
    records = [
        install_record(host, part) for part in PARTS if getattr(host.settings, f"{part.role}_source") != "existing"
    ]
    return any(record and record["source"] != "inbox" and record.get("state") != ADOPTED for record in records)


def recorded_too_late(host: Host, part: Part) -> list[str]:
    """Return the dependencies that 0.1.1 installed. A later release took them for packages that the host had before."""
    record = install_record(host, part)
    if "state" in record or part is AMD_DRIVER:
        return []
    if part is DRIVER:
        return record.get("members", [])
    return [name for name in packages.on_disk(host.facts) if name.startswith("mlnx-of")]


def replaced_by_doca(host: Host, before: set[str]) -> dict[str, str]:
    """Return the earlier versions of the packages that DOCA replaced. An empty one was not recorded."""
    record = install_record(host, OFED)
    if "state" in record:
        return record.get("earlier_packages", {})
    installed = packages.installed(host.facts).items()
    return {
        name: ""
        for name, version in installed
        if name in before and OFED.has_package(name) and _DOCA_NUMBERING.match(version)
    }


def _of_release_0_1_1(host: Host, part: Part) -> list[str]:
    """Return the packages that release 0.1.1, which kept no list, would have asked for."""
    facts = host.facts
    if part is OFED:
        return [host.settings.doca_ofed_package.partition("=")[0]]
    companions = {
        "nvidia-fabric": devices.has_nvswitch(facts),
        "nvidia-imex": devices.has_imex(facts),
        "nvlsm": devices.has_nvlink5(facts),
    }
    needed = tuple(name for name, is_needed in companions.items() if is_needed)
    members = sorted({*install_record(host, DRIVER).get("members", []), "nvlsm"}.intersection(packages.on_disk(facts)))
    return [name for name in members if name.startswith(needed) or _DRIVER_OF_0_1_1.fullmatch(name)]
