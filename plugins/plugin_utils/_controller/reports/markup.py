"""HTML in which every plain string is text."""

from __future__ import annotations

import html
from collections.abc import Iterable

from ....module_utils._gpufabric.common import printable

SIGNS = {"error": "✕", "warning": "▲", "info": "○", "ok": "✓"}


class Markup(str):
    """What `tag` made, and so needs no escaping."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """A trailing underscore frees an attribute's name from Python's keywords. None and False leave it out."""
    shown = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{shown}>" + ("" if name in ("meta", "input") else f"{_joined(children)}</{name}>"))


def table(header: Iterable[object], rows: Iterable[object], kind: str | None = None) -> Markup:
    head = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in header)))
    return tag(
        "div",
        tag("table", head, tag("tbody", (tag("tr", row) for row in rows)), class_=kind),
        class_="scroll",
        tabindex=0,
    )


def _joined(children: Iterable[object]) -> str:
    return "".join(_rendered(child) for child in children if child is not None)


def _rendered(child: object) -> str:
    if isinstance(child, Markup):
        return child
    return _joined(child) if isinstance(child, Iterable) and not isinstance(child, str) else _escaped(child)


def _escaped(value: object) -> str:
    return html.escape("\n".join(map(printable, str(value).split("\n"))))
