"""Sort keys that order versions as dpkg and rpm do."""

from __future__ import annotations

import re

Part = list[tuple[list[int], int]]
Key = tuple[int, Part, Part]


def version_key(manager: str, version: str) -> Key:
    """Return a sort key: the epoch, the upstream version and the packager's revision."""
    epoch = 0
    if match := re.fullmatch(r"([0-9]+):(.*)", version):
        epoch, version = int(match[1]), match[2]
    revision = ""
    if "-" in version:
        version, __, revision = version.rpartition("-")
    part = _dpkg_part if manager == "apt" else _rpm_part
    return epoch, part(version), part(revision)


def _dpkg_part(text: str) -> Part:
    """Return dpkg's sort key for a part of a version.

    Text and numbers take turns. In text `~` comes first, then the end, then letters, then all else.
    """

    def rank(character: str) -> int:
        if character == "~":
            return -1
        return ord(character) if character.isalpha() else ord(character) + 256

    pairs = [pair for pair in re.findall(r"([^0-9]*)([0-9]*)", text) if any(pair)] or [("", "")]
    end = 0
    return [([*map(rank, letters), end], int(digits or 0)) for letters, digits in [*pairs, ("", "")]]


def _rpm_part(text: str) -> Part:
    """Return rpm's sort key for a part of a version.

    Separators do not count. `~` comes first, then the end, then `^`, then letters, then numbers.
    """
    tilde, end, caret, letters, number = range(5)
    part: Part = []
    for token in re.findall(r"[0-9]+|[A-Za-z]+|[~^]", text):
        if token.isdigit():
            part.append(([number], int(token)))
        elif token.isalpha():
            part.append(([letters, *token.encode()], 0))
        else:
            part.append(([tilde if token == "~" else caret], 0))
    return [*part, ([end], 0)]
