"""The packages that we asked for, by the name of the work that brought them. `remove` goes by it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.documents import to_document
from ..work.host import Host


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


def with_names(host: Host, work: str, names: Iterable[str]) -> str | None:
    """The text that the record has with these too, or None if it has them all."""
    by_work = recorded(host)
    known = set(by_work.get(work, []))
    if known.issuperset(added := list(names)):
        return None
    return to_document({"packages": dict(sorted({**by_work, work: sorted(known.union(added))}.items()))})
