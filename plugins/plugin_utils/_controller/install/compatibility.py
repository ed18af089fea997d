"""Which DOCA releases compile for which kernels. docs/support.md has the grounds."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import version_of

LONG_TERM, NEWER = "3.2.3", "3.5.0"
_NEWER_FROM_KERNEL = (6, 17)


class Pairs(NamedTuple):
    doca: str  # a pattern of releases
    kernel: str  # a pattern of the kernel's name, after its version and build number
    first_kernel: str
    below_kernel: str

    def include(self, doca: str, kernel: str) -> bool:
        parts = re.fullmatch(r"([0-9.]+(?:-[0-9]+)?)(.*)", kernel)
        return bool(
            parts
            and re.fullmatch(self.doca, doca.partition("-")[0])
            and re.fullmatch(self.kernel, parts[2])
            and version_of(self.first_kernel) <= version_of(parts[1]) < version_of(self.below_kernel)
        )


_UP_TO_3_2 = r"(2\.\d+|3\.[0-2])\.\d+"
_UBUNTU = r"-(generic|azure|aws|gcp|oracle|nvidia)(-64k)?"
_USE_HWE = "Boot a 6.8 kernel (linux-generic-hwe-22.04, or your cloud's), or set ofed_source=inbox"
_KNOWN_TO_BUILD = [
    Pairs(r"3\.2\.3", _UBUNTU, "6.8", "6.15"),
    Pairs(r"3\.2\.3", r".*\.el9_8\..*", "5.14", "5.15"),
    Pairs(r"3\.2\.3", r".*\.el10_2\..*", "6.12", "6.13"),
]
_REMEDIES = {
    Pairs(r"3\.2\.3", "-azure", "5.15.0-1123", "5.16"): _USE_HWE,
    Pairs(r"3\.2\.3", "-generic", "5.15.0-186", "5.16"): _USE_HWE,
    Pairs(_UP_TO_3_2, "-nvidia(-64k)?", "6.17.0-1018", "99"): f"Set ofed_version={NEWER} or newer",
    Pairs(_UP_TO_3_2, ".*", "7.0", "99"): f"Set ofed_version={NEWER} or newer",
    Pairs(r"3\.2\.[0-2]", r".*\.el9_8\..*", "5.14", "5.15"): f"Set ofed_version={LONG_TERM} or newer",
    Pairs(r"2\.(9|10)\.\d+", "-generic", "6.8.0-147", "6.9"): f"Set ofed_version={LONG_TERM} or newer",
}


def release_for(kernel: str) -> str:
    return NEWER if version_of(kernel)[:2] >= _NEWER_FROM_KERNEL else LONG_TERM


def is_known_to_build(doca: str, kernel: str) -> bool:
    return any(pairs.include(doca, kernel) for pairs in _KNOWN_TO_BUILD)


def remedy_for(doca: str, kernel: str) -> str | None:
    """Return what to do about a pair that is expected to fail, or None if nothing speaks against it."""
    return next((remedy for pairs, remedy in _REMEDIES.items() if pairs.include(doca, kernel)), None)
