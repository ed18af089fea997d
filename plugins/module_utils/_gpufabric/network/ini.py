"""The INI dialect of systemd and NetworkManager, in which sections and keys may repeat."""

from __future__ import annotations

from ..common import Data

Section = tuple[str, Data]


def lines(*sections: Section) -> list[str]:
    """None leaves a key out, a list repeats it, and a section with no key is left out."""
    result = []
    for title, keys in sections:
        pairs = [(key, item) for key, value in keys.items() for item in (value if isinstance(value, list) else [value])]
        body = [f"{key}={item}" for key, item in pairs if item is not None]
        result += ["", f"[{title}]", *body] if body else []
    return result
