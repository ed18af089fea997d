"""The host's apt sources. apt stops working if two name one repository with different keys."""

from __future__ import annotations

import fnmatch
import hashlib
import re
from collections.abc import Iterable
from itertools import product

from .. import paths
from .tree import Tree

FLAT = "./"
_ONE_LINE = re.compile(r"^[ \t]*deb[ \t]+(?:\[.*\][ \t]+)?(\S+)[ \t]+([^\s#]+)", re.MULTILINE)


def read_apt_sources(tree: Tree) -> dict[str, list[str]]:
    """Return the files that name each repository. apt takes the suite `/` for another repository than `./`."""
    found: dict[str, list[str]] = {}

    def add(repositories: Iterable[tuple[str, str]], path: str) -> None:
        for identifier in dict.fromkeys(source_id(url, suite) for url, suite in repositories):
            found.setdefault(identifier, []).append(path)

    for path in ["/etc/apt/sources.list", *tree.glob("/etc/apt/sources.list.d/*.list")]:
        add(_ONE_LINE.findall("\n".join(tree.lines(path))), path)
    for path in tree.glob("/etc/apt/sources.list.d/*.sources"):
        for stanza in "\n".join(tree.lines(path)).split("\n\n"):
            fields = {key.lower(): value.split() for key, value in re.findall(r"^([\w-]+):(.*)", stanza, re.MULTILINE)}
            if fields.get("enabled") != ["no"]:
                add(product(fields.get("uris", []), fields.get("suites", [])), path)
    return found


def source_id(url: str, suite: str = FLAT) -> str:
    """Return a hash of an apt source. The facts have only that, because an address can hold a token."""
    address = re.sub(r"//[^/]*@", "//", url).rstrip("/")
    return hashlib.sha256((address if suite == FLAT else f"{address} {suite}").encode()).hexdigest()[:16]


def is_managed_source(path: str) -> bool:
    return fnmatch.fnmatch(path, paths.APT_SOURCE.format("*"))
