"""Locks that keep the driver and its companions at one version through every other upgrade."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ..work.step import Step
from . import dnf_locks
from .platform import Platform
from .record import InstallRecord

# Package names that can carry the driver's version.
MEMBERS = ["*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*", "libXNVCtrl*"]


def lock(step: Step, platform: Platform, record: InstallRecord) -> None:
    version, nvlsm = record["version"], record.get("nvlsm")
    if platform.manager == "apt":
        pin = {"patterns": MEMBERS, "version": version, "from_our_repository": record["source"] == "nvidia"}
        step.want(managed_files.at(paths.APT_PREFERENCES.format("cuda")), {**pin, "nvlsm": nvlsm})
        return
    dnf_locks.render(step, dnf_locks.DRIVER, record["members"], version, nvlsm)
    if (platform.name, platform.release) == ("rhel", "9"):
        branch = version.partition(".")[0]
        step.want(managed_files.DRIVER_STREAM, {"branch": branch, "modules": record["modules"]})
