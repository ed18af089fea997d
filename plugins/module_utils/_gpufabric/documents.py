"""Reading JSON, and the documents with a schema number that the collection stores."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from . import limits
from .common import SCHEMA, Data, InputError


def to_document(content: Mapping[str, object]) -> str:
    return json.dumps({"schema": SCHEMA, **content}, indent=2) + "\n"


def from_document(content: str | bytes, source: str) -> Data:
    document = from_json(content, source)
    if not isinstance(document, dict) or not isinstance(document.get("schema"), int):
        raise InputError(f"{source} has no schema number, so gpufabric.rdma did not write it.")
    if document["schema"] > SCHEMA:
        raise InputError(f"{source} has schema {document['schema']}, newer than {SCHEMA}. Upgrade gpufabric.rdma.")
    return document


def from_json(content: str | bytes, source: str) -> Any:
    """Parse JSON.

    Given bytes, it reads UTF-16 and a byte-order mark too.
    """
    limits.require_size(len(content), limits.DOCUMENT, source)
    too_deep = InputError(f"{source} is nested more than {limits.NESTING} levels deep, which is the most that is read.")
    try:
        value = json.loads(content.encode(errors="replace") if isinstance(content, str) else content)
    except RecursionError as error:
        raise too_deep from error
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON in UTF-8 ({error}).") from error
    if _depth(value) > limits.NESTING:
        raise too_deep
    return value


def read_file(path: str) -> bytes:
    """Read a file, or enough of it for `from_json` to tell that it is too large."""
    with open(path, "rb") as file:
        return file.read(limits.DOCUMENT + 1)


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, (dict, list))]:
        depth += 1
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return depth
