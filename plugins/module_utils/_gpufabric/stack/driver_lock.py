"""Locks that keep the driver and its companions at one version through every other upgrade."""

from __future__ import annotations

from .. import paths
from .platform import Platform
from .step import Step

# Package names that can carry the driver's version.
MEMBERS = ["*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*", "libXNVCtrl*"]
_BEGIN = f"# {paths.MARKER}: the NVIDIA driver's lock."
_END = "# End of the NVIDIA driver's lock."


def lock(
    step: Step, platform: Platform, version: str, flavour: str, members: list[str], from_our_repository: bool
) -> None:
    if platform.manager == "apt":
        # A pin touches only the packages that have this version. Above 1000 it also permits a downgrade.
        lines = [f"Package: {' '.join(MEMBERS)}", f"Pin: version {version}-*", "Pin-Priority: 1001"]
        tools = [
            "",
            "# The firmware tools must be DOCA's.",
            "Package: mft* kernel-mft*",
            "Pin: release l=NVIDIA CUDA",
            "Pin-Priority: -1",
        ]
        step.configure(paths.APT_PREFERENCES.format("cuda"), *lines, *(tools if from_our_repository else []))
        return
    # A lock hides every other version of a name, so a pattern would hide the container toolkit too.
    block = [_BEGIN, *(f"{name}-{version}-*" for name in members), _END]
    step.write(paths.DNF_LOCKS, "\n".join([*_other_locks(step), *block]) + "\n")
    if platform.release == "9":
        stream = f"{version.partition('.')[0]}-{'open' if flavour == 'open' else 'dkms'}"
        step.write(
            paths.DNF_STREAM, f"[nvidia-driver]\nname=nvidia-driver\nstream={stream}\nprofiles=\nstate=enabled\n"
        )


def _other_locks(step: Step) -> list[str]:
    lines: list[str] = (step.host.facts["files"].get(paths.DNF_LOCKS, {}).get("text") or "").splitlines()
    if _BEGIN in lines and _END in lines:
        del lines[lines.index(_BEGIN) : lines.index(_END) + 1]
    return lines
