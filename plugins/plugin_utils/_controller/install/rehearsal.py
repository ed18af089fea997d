"""Has the host's package manager resolve all that some steps would install, before any of them changes anything."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.package_manager.scratch import PlannedFiles
from ....module_utils._gpufabric.package_manager.transaction import Resolution
from ....module_utils._gpufabric.package_names import FIRMWARE_UPDATER, is_driver_part, is_rdma_part
from ..work.host import Host
from ..work.items import Delete, Packages, Write, name_of
from ..work.step import Step
from .platform import package_manager

_CONFIGURATION = ("/etc/apt/", "/etc/yum.repos.d/", "/etc/dnf/plugins/", "/etc/pki/rpm-gpg/", paths.DNF_STREAM)
# After these the host has other packages than it has now.
_CHANGES_PACKAGES = {"remove_mlnx_ofed", "finish_dpkg", "remove"}
_KERNEL = re.compile(r"linux-image-(unsigned-)?[0-9].*|kernel(-64k|-rt|-debug|-uek)*(-core)?")
_ALLOW_FIRMWARE = "which flashes the NICs' firmware. To allow that, add firmware to rdma_preflight_ignore."
_HINTS = {
    "Conflicting values set": "Another source names the same repository. Delete it, or set the role's source to"
    " preconfigured.",
    "Depends: dkms (>=": "That needs a newer dkms than the distribution's. NVIDIA's repositories have one, and so must"
    " a mirror of them; or install one yourself first.",
    FIRMWARE_UPDATER: f"DOCA needs {FIRMWARE_UPDATER} here, {_ALLOW_FIRMWARE}",
    "nothing provides": "Enable a source that has it, such as CRB: `dnf config-manager --set-enabled crb`.",
}


def rehearse(host: Host, steps: Collection[Step]) -> list[str]:
    """Return the causes to stop. Each step is resolved with only the sources that it will have."""
    if any(step.errors for step in steps):
        return []
    so_far = []
    for step in steps:
        so_far.append(step)
        adds_apt_source = fnmatch.filter(map(name_of, step.items), paths.APT_SOURCE.format("*"))
        if (_installs([step]) or adds_apt_source) and (objections := _rehearse_together(host, so_far)):
            return objections
    return []


def _installs(steps: Collection[Step]) -> list[Packages]:
    return [item for step in steps for item in step.items if isinstance(item, Packages) and item.state == "present"]


def _rehearse_together(host: Host, steps: Collection[Step]) -> list[str]:
    if host.resolve is None:
        return []
    installs, names = _installs(steps), {name_of(item) for step in steps for item in step.items}
    cannot_foresee = names & _CHANGES_PACKAGES or any(item.remnants or item.clears_up for item in installs)
    specs = [] if cannot_foresee else [spec for item in installs for spec in item.specs]
    outcome = host.resolve(
        {
            "manager": package_manager(host.facts),
            "specs": list(dict.fromkeys(specs)),
            "allow_erasing": any(item.replaces for item in installs),
            "files": _planned_files(steps),
        }
    )
    asked_for = ["new_kernel"] if "kernel" in names else []
    return _objections(outcome, [*host.settings.rdma_preflight_ignore, *asked_for])


def _planned_files(steps: Collection[Step]) -> PlannedFiles:
    files: PlannedFiles = {}
    for step in steps:
        for item in step.items:
            if isinstance(item, (Write, Delete)) and item.path.startswith(_CONFIGURATION):
                files[item.path] = step.with_credentials.get(item.path)
    return files


def _objections(outcome: Resolution, waived: Collection[str]) -> list[str]:
    if error := outcome["error"]:
        hints = [hint for sign, hint in _HINTS.items() if sign in error] or ["Settle that, or choose other versions."]
        return [f"The install would not succeed. {error} {' '.join(hints)}"]
    objections = []
    kernels = list(filter(_KERNEL.fullmatch, outcome["added"]))
    if kernels and "new_kernel" not in waived:
        objections.append(
            f"The install would bring a new kernel ({listed(kernels)}). Upgrade the kernel and boot it first, or add"
            " new_kernel to rdma_preflight_ignore."
        )
    flashing = [name for name in (*outcome["added"], *outcome["changed_versions"]) if name.startswith(FIRMWARE_UPDATER)]
    if flashing and "firmware" not in waived:
        objections.append(f"The install would bring {listed(flashing)}, {_ALLOW_FIRMWARE}")
    # Whoever asks for another driver or RDMA stack asks for the parts of the present one to go.
    lost = [name for name in outcome["removed"] if not (is_rdma_part(name) or is_driver_part(name))]
    if lost and "removals" not in waived:
        objections.append(
            f"The install would remove {listed(lost)}. Remove or upgrade that yourself, or add removals to"
            " rdma_preflight_ignore."
        )
    return objections
