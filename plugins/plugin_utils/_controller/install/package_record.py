"""The packages that we asked for, by the name of the work that brought them. `remove` goes by it."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import to_document
from ..work.host import Host


def recorded(host: Host) -> dict[str, list[str]]:
    by_work = host.stored(paths.PACKAGE_RECORD).get("packages", {})
    if not isinstance(by_work, dict) or not all(isinstance(names, list) for names in by_work.values()):
        raise InputError(f"{paths.PACKAGE_RECORD} is damaged. Delete it.")
    return by_work


def with_names(host: Host, work: str, names: Iterable[str]) -> str | None:
    """The text that the record has with these too, or None if it has them all."""
    by_work = recorded(host)
    known = set(by_work.get(work, []))
    if known.issuperset(added := list(names)):
        return None
    return to_document({"packages": dict(sorted({**by_work, work: sorted(known.union(added))}.items()))})
