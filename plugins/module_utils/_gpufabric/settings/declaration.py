"""How a variable is declared. `make docs` writes the defaults, the argument specs and the manual from this."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, cast

from .values import Reader

Value = TypeVar("Value")


@dataclass(frozen=True)
class Declaration:
    default: object  # as an operator would write it
    read: Reader[object]
    description: str  # Markdown, with `code` as its only markup
    in_snapshot: bool
    secret: bool


def variable(
    default: object, read: Reader[Value], description: str, *, in_snapshot: bool = False, secret: bool = False
) -> Value:
    """Declare a variable. One that decides nccl.conf or a finding is `in_snapshot`, and in the host's settings too."""
    declared = Declaration(default, read, description, in_snapshot, secret)
    made = field(default_factory=lambda: None if default is None else read(default), metadata={"declared": declared})
    return cast(Value, made)


def declarations(variables: type[Any]) -> dict[str, Declaration]:
    return {item.name: item.metadata["declared"] for item in fields(variables)}
