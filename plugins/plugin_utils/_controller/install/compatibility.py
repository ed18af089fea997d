"""Pairs of a DOCA release and a kernel that are known, or likely, not to compile. docs/support.md has the grounds."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....module_utils._gpufabric.common import version_of


class BadPair(NamedTuple):
    doca: str  # a pattern of releases
    flavour: str  # a pattern of the kernel's name, after its numbers
    first_kernel: str
    below_kernel: str
    remedy: str


_USE_HWE = "Boot a 6.8 kernel (linux-generic-hwe-22.04, or your cloud's), or choose another ofed_version"
BAD_PAIRS = [
    BadPair(r"3\.2\.3", "azure", "5.15.0-1123", "5.16", _USE_HWE),
    BadPair(r"3\.2\.3", "generic", "5.15.0-186", "5.16", _USE_HWE),
    BadPair(r"3\.2\.[0-9]+", "nvidia-64k", "6.17.0-1018", "99", "Set ofed_version=3.4.1 or newer"),
]


def remedy_for(doca: str, kernel: str) -> str | None:
    """None for a pair that nothing speaks against."""
    ubuntu = re.fullmatch(r"([0-9.]+-[0-9]+)-(.+)", kernel)
    if ubuntu is None:
        return None
    for pair in BAD_PAIRS:
        in_range = _numbers(pair.first_kernel) <= _numbers(ubuntu[1]) < _numbers(pair.below_kernel)
        if in_range and re.fullmatch(pair.doca, doca.partition("-")[0]) and re.fullmatch(pair.flavour, ubuntu[2]):
            return pair.remedy
    return None


def _numbers(kernel: str) -> tuple[int, ...]:
    return version_of(kernel.replace("-", "."))
