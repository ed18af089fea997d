"""Opening a snapshot, which is held against the types of the facts."""

from __future__ import annotations

import functools
from typing import Any, cast, get_args, get_origin, get_type_hints

from ...module_utils._gpufabric.common import InputError, from_document
from ...module_utils._gpufabric.facts import Facts
from ...module_utils._gpufabric.snapshot.take import Snapshot

_AGAIN = "Take it again with the snapshot playbook."
_keys_of = functools.cache(get_type_hints)


def load_snapshot(path: str) -> Snapshot:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            document = from_document(file.read(), path)
    except OSError as error:
        raise InputError(f"The snapshot {path} cannot be read: {error.strerror}. Correct rdma_snapshot.") from error
    except InputError as error:
        raise InputError(f"{error} {_AGAIN}") from error
    snapshot = cast(Snapshot, document)
    if not isinstance(snapshot.get("facts"), dict) or not isinstance(snapshot.get("variables"), dict):
        raise InputError(f"{path} is no snapshot; it may be a plan or a report. {_AGAIN}")
    damage = _first_misfit(snapshot["facts"], Facts, [])
    if damage is not None:
        raise InputError(f"The snapshot {path} is damaged: it has no usable `{'.'.join(damage)}`. {_AGAIN}")
    return snapshot


def _first_misfit(value: Any, kind: Any, place: list[str]) -> list[str] | None:
    """The keys that lead to the first value that is not of its type. Keys that we do not know are let pass."""
    container, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments:
        return None if value is None else _first_misfit(value, arguments[0], place)
    if hasattr(kind, "__required_keys__") and isinstance(value, dict):
        missing = sorted(kind.__required_keys__ - value.keys())
        if missing:
            return [*place, missing[0]]
        parts = [(key, value[key], part_kind) for key, part_kind in _keys_of(kind).items() if key in value]
    elif container is dict and isinstance(value, dict):
        parts = [(key, item, arguments[1]) for key, item in value.items()]
    elif container is list and isinstance(value, list):
        parts = [(str(position), item, arguments[0]) for position, item in enumerate(value)]
    else:
        fits = type(value) is kind or (kind is float and type(value) is int)
        return None if fits else place
    for key, item, part_kind in parts:
        misfit = _first_misfit(item, part_kind, [*place, key])
        if misfit is not None:
            return misfit
    return None
