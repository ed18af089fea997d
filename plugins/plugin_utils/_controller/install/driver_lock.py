"""Locks that keep the driver and its companions at one version through every other upgrade."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ..work.step import Step
from . import dnf_locks
from .platform import Platform

# Package names that can carry the driver's version.
MEMBERS = ["*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*", "libXNVCtrl*"]


def lock(
    step: Step, platform: Platform, version: str, flavour: str, members: list[str], from_our_repository: bool
) -> None:
    if platform.manager == "apt":
        pin = {"patterns": MEMBERS, "version": version, "from_our_repository": from_our_repository}
        step.render(paths.APT_PREFERENCES.format("cuda"), "cuda.pref.j2", pin)
        return
    dnf_locks.render(step, dnf_locks.DRIVER, members, version)
    if platform.release == "9":
        branch = version.partition(".")[0]
        step.render(paths.DNF_STREAM, "nvidia-driver.module.j2", {"branch": branch, "modules": flavour})
