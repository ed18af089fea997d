"""The apt sources of the kind that the collection adds. apt stops working if two name one repository."""

from __future__ import annotations

import fnmatch
import hashlib
import re

from .. import paths
from .tree import Tree

_ONE_LINE = re.compile(r"^[ \t]*deb[ \t]+(?:\[.*\][ \t]+)?(\S+)[ \t]+\./[ \t]*(?:#.*)?$", re.MULTILINE)


def read_apt_sources(tree: Tree) -> dict[str, list[str]]:
    """Return the files that name each flat repository. apt takes the suite `/` for another repository than `./`."""
    found: dict[str, list[str]] = {}

    def add(urls: list[str], path: str) -> None:
        for url in urls:
            found.setdefault(source_id(url), []).append(path)

    for path in ["/etc/apt/sources.list", *tree.glob("/etc/apt/sources.list.d/*.list")]:
        add(_ONE_LINE.findall("\n".join(tree.lines(path))), path)
    for path in tree.glob("/etc/apt/sources.list.d/*.sources"):
        for stanza in "\n".join(tree.lines(path)).split("\n\n"):
            fields = {key.lower(): value.split() for key, value in re.findall(r"^([\w-]+):(.*)", stanza, re.MULTILINE)}
            if "./" in fields.get("suites", []) and fields.get("enabled") != ["no"]:
                add(fields.get("uris", []), path)
    return found


def source_id(url: str) -> str:
    """An address can hold a token, so the facts have only its hash."""
    return hashlib.sha256(re.sub(r"//[^/]*@", "//", url).rstrip("/").encode()).hexdigest()[:16]


def is_managed_source(path: str) -> bool:
    return fnmatch.fnmatch(path, paths.APT_SOURCE.format("*"))
