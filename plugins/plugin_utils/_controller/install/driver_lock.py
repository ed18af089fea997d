"""Locks that keep the driver and its companions at one version through every other upgrade."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.facts import Facts, text_of
from ..work.step import Step
from .platform import Platform

# Package names that can carry the driver's version.
MEMBERS = ["*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*", "libXNVCtrl*"]
# As in versionlock.list.j2.
_BEGIN = f"# {paths.MARKER}: the NVIDIA driver's lock."
_END = "# End of the NVIDIA driver's lock."


def lock(
    step: Step, platform: Platform, version: str, flavour: str, members: list[str], from_our_repository: bool
) -> None:
    if platform.manager == "apt":
        pin = {"patterns": MEMBERS, "version": version, "from_our_repository": from_our_repository}
        step.render(paths.APT_PREFERENCES.format("cuda"), "cuda.pref.j2", pin)
        return
    other_lines = _other_locks(step.host.facts)
    step.render(
        paths.DNF_LOCKS, "versionlock.list.j2", {"other_lines": other_lines, "names": members, "version": version}
    )
    if not {_BEGIN, _END} <= set(step.files[paths.DNF_LOCKS].splitlines()):
        step.errors.append(f"Your versionlock.list.j2 must keep the lines `{_BEGIN}` and `{_END}` around the locks.")
    if platform.release == "9":
        branch = version.partition(".")[0]
        step.render(paths.DNF_STREAM, "nvidia-driver.module.j2", {"branch": branch, "modules": flavour})


def _other_locks(facts: Facts) -> list[str]:
    lines = text_of(facts, paths.DNF_LOCKS).splitlines()
    if _BEGIN in lines and _END in lines:
        del lines[lines.index(_BEGIN) : lines.index(_END) + 1]
    return lines
