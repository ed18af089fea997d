"""The packages that the collection asked for, by the name of the work that brought them. `remove` goes by it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.documents import to_document
from ..work.host import Host

DEPENDENCIES = "dependencies"
REMOVING = "remove"  # a removal that is stopped could no longer tell our dependencies from anyone else's


class _ByWork(TypedDict, total=False):
    packages: dict[str, list[str]]


class PackageList(TypedDict, total=False):
    packages: list[str]


def recorded(host: Host) -> dict[str, list[str]]:
    remedy = "Delete it; `remove` then leaves the build tools on the host."
    return host.stored(paths.PACKAGE_RECORD, _ByWork, remedy).get("packages", {})


def before_first_install(host: Host) -> list[str]:
    remedy = "Delete it; `remove` may then take unused libraries that the host had before."
    return host.stored(paths.PACKAGES_BEFORE, PackageList, remedy).get("packages", [])


def with_names(host: Host, added: Mapping[str, Iterable[str]]) -> str | None:
    """Return the text that the record has with these too, or None if it has them all."""
    by_work = recorded(host)
    merged = {work: sorted({*by_work.get(work, []), *added.get(work, [])}) for work in sorted({*by_work, *added})}
    merged = {work: names for work, names in merged.items() if names}
    return None if merged == by_work else to_document({"packages": merged})
