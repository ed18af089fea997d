"""A package, at a version that may be given only in part."""

from __future__ import annotations

import re
from typing import NamedTuple


class Package(NamedTuple):
    name: str
    version: str | None = None  # the whole version, or its leading parts

    def accepts(self, version: str) -> bool:
        wanted = _without_epoch(self.version or "").rstrip("*.-")
        return not wanted or bool(re.match(rf"{re.escape(wanted)}($|[^0-9])", _without_epoch(version)))

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


def _without_epoch(version: str) -> str:
    return version.rpartition(":")[2]
