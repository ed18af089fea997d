"""Reads which versions a package source offers, and changes nothing on the host."""

from __future__ import annotations

import bz2
import fnmatch
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable
from typing import IO, Any, Callable
from xml.etree import ElementTree

from .. import limits
from ..common import InputError
from .scratch import DNF_QUERY, Scratch, SourceError

Versions = dict[str, list[str]]
Fetch = Callable[[str], bytes]
_COMMON = "{http://linux.duke.edu/metadata/common}"
_REPO = "{http://linux.duke.edu/metadata/repo}"

_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


class NotFoundError(SourceError):
    pass


def of_repository(manager: str, url: str, patterns: list[str], fetch: Fetch) -> Versions:
    """Unsigned, so it only guides the choice: the package manager checks what it installs."""
    if not patterns:
        return {}
    try:
        return _matching(_apt_index(url, fetch) if manager == "apt" else _rpm_index(url, fetch), patterns)
    except InputError as error:
        raise SourceError(str(error)) from error
    except (OSError, EOFError, LookupError, ValueError, zlib.error, lzma.LZMAError, ElementTree.ParseError) as error:
        raise SourceError(f"{url} has a damaged package index ({error})") from error


def of_host_sources(tool: Scratch, patterns: list[str]) -> Versions:
    if not patterns:
        return {}
    if tool.manager == "dnf":
        listing = tool.output("dnf", *DNF_QUERY, "--queryformat=%{name} %{epoch}:%{version}-%{release}\n", *patterns)
        return _matching(re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE), patterns)
    names = [name for name in tool.output("apt-cache", "pkgnames").split() if _wanted(name, patterns)]
    listing = tool.output("apt-cache", "madison", *names) if names else ""
    return _matching(re.findall(r"^ *(\S+) \| *(\S+) \|.*Packages$", listing, re.MULTILINE), patterns)


def _apt_index(url: str, fetch: Fetch) -> list[tuple[str, str]]:
    try:
        index = _unpacked(f"{url}/Packages.gz", fetch)
    except NotFoundError:
        index = _unpacked(f"{url}/Packages", fetch)
    rows, name = [], None
    for key, value in re.findall(r"^(Package|Version): (\S+)", index.decode(errors="replace"), re.MULTILINE):
        if key == "Package":
            name = value
        elif name:
            rows.append((name, value))
    return rows


def _rpm_index(url: str, fetch: Fetch) -> list[tuple[str, str]]:
    location = ElementTree.fromstring(fetch(f"{url}/repodata/repomd.xml")).find(
        f"{_REPO}data[@type='primary']/{_REPO}location"
    )
    if location is None or not location.get("href"):
        raise SourceError(f"{url}/repodata/repomd.xml lists no packages")
    path = location.attrib["href"]
    if not path.endswith((*_UNPACKERS, ".xml")):
        raise SourceError(
            f"{url}/{path} cannot be unpacked; build the mirror with `createrepo_c --general-compress-type=gz`"
        )
    rows = []
    for _, element in ElementTree.iterparse(io.BytesIO(_unpacked(f"{url}/{path}", fetch))):
        version = element.find(f"{_COMMON}version")
        if element.tag == f"{_COMMON}package" and version is not None:
            full_version = f"{version.get('epoch', '0')}:{version.get('ver')}-{version.get('rel')}"
            rows.append((element.findtext(f"{_COMMON}name") or "", full_version))
            element.clear()
    return rows


def _unpacked(url: str, fetch: Fetch) -> bytes:
    file = io.BytesIO(fetch(url))
    unpack = _UNPACKERS.get("." + url.rpartition(".")[2])
    data: bytes = (unpack(file) if unpack else file).read(limits.PACKAGE_INDEX + 1)
    limits.require_size(len(data), limits.PACKAGE_INDEX, url)
    return data


def _wanted(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _matching(rows: Iterable[tuple[str, str]], patterns: list[str]) -> Versions:
    versions: Versions = {}
    for name, version in dict.fromkeys(rows):
        if _wanted(name, patterns):
            versions.setdefault(name, []).append(version.removeprefix("0:"))  # the epoch that goes without saying
    return versions
