"""Which kernels an update would bring if the kernel were not held."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Callable

from ..package_names import image_metapackages, kernel_rpm
from .scratch import DNF_QUERY


def kernels_on_offer(manager: str, installed: Iterable[str], running: str, run: Callable[..., str]) -> list[str]:
    """Return their releases, in no order. `run` takes a command's words and returns its output."""
    if manager == "dnf":
        flavour = "".join(running.partition("+")[1:])
        query = f"--queryformat=%{{version}}-%{{release}}.%{{arch}}{flavour}\n"
        return re.findall(r"^[0-9]\S+$", run("dnf", *DNF_QUERY, query, f"{kernel_rpm(running)[0]}-core"), re.MULTILINE)
    metapackages = image_metapackages(installed)
    described = run("apt-cache", "show", "--", *metapackages) if metapackages else ""
    return re.findall(r"^Depends: .*?\blinux-image-([0-9]+\.[0-9]+\.[0-9][^\s,]*)", described, re.MULTILINE)
