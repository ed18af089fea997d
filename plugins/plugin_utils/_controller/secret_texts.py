"""Passwords, tokens and vaulted values, and keeping them out of what is shown or stored."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Callable

# A shorter text would also match words that have nothing to do with it, so it counts only as a whole value.
_SHORTEST_PART = 6
_SECRET_NAME = r"(?:token|passw(?:or)?d|secret|api[_-]?key|credentials?|authorization)"
_IN_TEXT = re.compile(
    rf"""://[^/\s]*:([^/\s]+)@ | ://\S*?\?([^\s'"]+)
    | {_SECRET_NAME}[\w-]*[=:\s]+(?:bearer\s+|basic\s+)?['"]?([^\s'"&]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


def credentials_in(value: object) -> list[str]:
    """Return the logins and queries of addresses, and whatever follows a word such as `token`."""
    if isinstance(value, Mapping):
        return [found for key, item in value.items() for found in credentials_in([f"{key}=", item])]
    text = " ".join(texts_in(value))
    return [part for match in _IN_TEXT.findall(text) for part in match if part]


class Secrets:
    def __init__(self) -> None:
        self.variables: dict[str, str] = {}  # by each secret text, the variable that holds it

    def add(self, variable: str, text: str) -> None:
        # Lists are typed with commas, and an address loses its last slash.
        parts = [text.strip(), *(part for part in re.split(r"[\s,]+", text) if len(part) >= _SHORTEST_PART)]
        self.variables.update({part.rstrip("/"): variable for part in parts if part.rstrip("/")})

    def are_in(self, value: object) -> bool:
        return bool(self.variables) and self.hidden_in(value) != self._changed(value, lambda text: text)

    def hidden_in(self, value: Any) -> Any:
        """Return a copy that has the variable's name in the place of each secret."""
        if not self.variables:
            return value
        names = {_folded(text): f"<{variable}>" for text, variable in self.variables.items()}
        parts = sorted((text for text in names if len(text) >= _SHORTEST_PART), key=len, reverse=True)
        pattern = re.compile("|".join(map(_as_pattern, parts)) or "(?!)", re.IGNORECASE)

        def hide(text: str) -> str:
            return names.get(_folded(text)) or pattern.sub(lambda match: names.get(_folded(match[0]), "<secret>"), text)

        return self._changed(value, hide)

    def long_enough_to_find(self) -> list[str]:
        return [text for text in self.variables if len(text) >= _SHORTEST_PART]

    def _changed(self, value: Any, change: Callable[[str], str]) -> Any:
        if isinstance(value, Mapping):
            # A key is one of the collection's own words, unless it is a path.
            return {change(key) if "/" in str(key) else key: self._changed(item, change) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._changed(item, change) for item in value]
        return change(value) if isinstance(value, str) else value


def _folded(text: str) -> str:
    """Return text in the form in which keywords are compared.

    A keyword is read without regard to case, and with a hyphen as an underscore.
    """
    return text.lower().replace("-", "_")


def _as_pattern(folded: str) -> str:
    """Return a pattern that finds a secret in text.

    A path is shown with its doubled slashes made single.
    """
    return re.sub("/+", "/+", re.escape(folded).replace("_", "[-_]"))
