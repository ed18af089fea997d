"""Has the host's package manager resolve all that some steps would install, before any of them changes anything."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.package_manager.scratch import PlannedFiles
from ....module_utils._gpufabric.package_manager.transaction import Outcome
from ..work.host import Host
from ..work.items import Delete, Packages, Write, name_of
from ..work.step import Step
from .platform import package_manager

_CONFIGURATION = ("/etc/apt/", "/etc/yum.repos.d/", "/etc/dnf/plugins/", "/etc/pki/rpm-gpg/")
# After these the host has other packages than it has now.
_CHANGES_PACKAGES = {"remove_mlnx_ofed", "finish_dpkg"}
_KERNEL = re.compile(r"linux-image-(unsigned-)?[0-9].*|kernel(-64k|-rt|-debug|-uek)*(-core)?")
# The parts of a driver or of an RDMA stack. Whoever asks for another one asks for these to go.
_STACK = re.compile(
    r"""(lib)?nvidia-(?!container|cuda|docker|fs) | cuda-drivers | libcuda(1|debugger) | libnv(cuvid|optix|sdm)
    | libxnvctrl | (linux-(modules|objects|signatures)|kmod|xserver-xorg-video|firmware)-nvidia(?!-fs)
    | (isert?|srp|knem|xpmem|kernel-mft)-(dkms|modules)
    | doca- | mlnx- | rdma-core | librdmacm | libib(verbs|umad|mad|netdisc) | ibverbs- | infiniband-diags""",
    re.VERBOSE | re.IGNORECASE,
)
_HINTS = {
    "Conflicting values set": "Another source names the same repository. Delete it, or set the role's source to"
    " preconfigured.",
    "Depends: dkms (>=": "NVIDIA's driver needs a newer dkms than the distribution's. The CUDA repository has one,"
    " and so must a mirror of it.",
    "nothing provides": "Enable a source that has it, such as CRB: `dnf config-manager --set-enabled crb`.",
}


def rehearse(host: Host, steps: Collection[Step]) -> list[str]:
    """Returns the causes to stop."""
    items = [item for step in steps for item in step.items]
    installs = [item for item in items if isinstance(item, Packages) and item.state == "present"]
    names = set(map(name_of, items))
    adds_apt_source = bool(fnmatch.filter(names, paths.APT_SOURCE.format("*")))
    if host.resolve is None or any(step.errors for step in steps) or not (installs or adds_apt_source):
        return []
    specs = [] if names & _CHANGES_PACKAGES else [spec for item in installs for spec in item.specs]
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


def _objections(outcome: Outcome, waived: Collection[str]) -> list[str]:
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
    lost = [name for name in outcome["removed"] if not _STACK.match(name)]
    if lost and "removals" not in waived:
        objections.append(
            f"The install would remove {listed(lost)}. Remove or upgrade that yourself, or add removals to"
            " rdma_preflight_ignore."
        )
    return objections
