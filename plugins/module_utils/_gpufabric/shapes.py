"""Comparing a stored document with the TypedDict or dataclass that describes it."""

from __future__ import annotations

import functools
from dataclasses import is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

_keys_of = functools.cache(get_type_hints)


def misfit(value: object, kind: object) -> str | None:
    """Return the dotted path of the first value that is missing or not of its type."""
    place = _first_misfit(value, kind, [])
    return None if place is None else ".".join(place)


def _first_misfit(value: Any, kind: Any, place: list[str]) -> list[str] | None:
    """Return the path of the first value that does not fit its type. Unknown keys are ignored."""
    container, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments:
        return None if value is None else _first_misfit(value, arguments[0], place)
    if (hasattr(kind, "__required_keys__") or is_dataclass(kind)) and isinstance(value, dict):
        missing = sorted(getattr(kind, "__required_keys__", set()) - value.keys())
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
