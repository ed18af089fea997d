"""Asks apt or dnf which versions a package source offers, and changes nothing on the host."""

from __future__ import annotations

import fnmatch
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from .scratch import DNF_QUERY, Scratch, SourceError

Versions = dict[str, list[str]]
RETRY_SECONDS = 5
_WILL_NOT_PASS = re.compile(r"\b40[1347]\b|File not found|Couldn't read a file|(?i:certificate)")


class Source(NamedTuple):
    """A repository that the host does not have yet."""

    url: str
    suite: str  # for apt: `./`, or a suite and its components, as in sources.list
    login: tuple[str, str] | None
    proxy: str | None
    ca_certificate: str | None  # in PEM


def versions_on_offer(tool: Scratch, patterns: list[str]) -> Versions:
    if not patterns:
        return {}
    if tool.manager == "dnf":
        listing = tool.output("dnf", *DNF_QUERY, "--queryformat=%{name} %{epoch}:%{version}-%{release}\n", *patterns)
        return _matching(re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE), patterns)
    names = [name for name in tool.output("apt-cache", "pkgnames").split() if _wanted(name, patterns)]
    listing = tool.output("apt-cache", "madison", *names) if names else ""
    return _matching(re.findall(r"^ *(\S+) \| *(\S+) \|.*Packages$", listing, re.MULTILINE), patterns)


@contextmanager
def with_only(manager: str, source: Source, deadline: float) -> Iterator[Scratch]:
    """Yield apt or dnf with this one source. Signatures are not checked here, but are when a package is installed."""
    with tempfile.TemporaryDirectory() as directory:
        tool = Scratch(manager, directory, {})
        (_point_apt_at if manager == "apt" else _point_dnf_at)(tool, source)
        while True:
            try:
                tool.refresh()
                break
            except SourceError as error:
                if _WILL_NOT_PASS.search(str(error)) or time.monotonic() >= deadline:
                    raise SourceError(f"The index of {source.url} cannot be read. {_summary(error)}") from error
            time.sleep(RETRY_SECONDS)
        yield tool


def _point_apt_at(tool: Scratch, source: Source) -> None:
    address = urlsplit(source.url)
    settings = {
        "Dir::Etc::SourceList": tool.write("/only.list", f"deb [trusted=yes] {source.url}/ {source.suite}\n"),
        "Dir::Etc::SourceParts": "-",
        "APT::Update::Error-Mode": "any",
    }
    if source.login:
        user, password = source.login
        settings["Dir::Etc::netrc"] = tool.write("/login", f"machine {source.url}\nlogin {user}\npassword {password}\n")
    if source.proxy and address.hostname:
        settings[f"Acquire::{address.scheme}::Proxy::{address.hostname}"] = source.proxy
    if source.ca_certificate:
        settings["Acquire::https::CaInfo"] = tool.write("/ca.pem", source.ca_certificate, is_public=True)
    # In a file, as the proxy can hold a password, and anyone can read a command line.
    text = "".join(f'{name} "{value}";\n' for name, value in settings.items())
    tool.options.append(f"--config-file={tool.write('/only.conf', text)}")


def _point_dnf_at(tool: Scratch, source: Source) -> None:
    settings = {"name": "mirror", "baseurl": f"{source.url}/", "repo_gpgcheck": "0", "skip_if_unavailable": "0"}
    if source.login:
        settings["username"], settings["password"] = source.login
    if source.proxy and not source.url.startswith("file:"):
        settings["proxy"] = source.proxy
    if source.ca_certificate:
        settings["sslcacert"] = tool.write("/ca.pem", source.ca_certificate, is_public=True)
    text = "[mirror]\n" + "".join(f"{name}={value}\n" for name, value in settings.items())
    folder = tool.write("/only/mirror.repo", text).rpartition("/")[0]
    tool.options += [f"--setopt=reposdir={folder}", "--disablerepo=*", "--enablerepo=mirror"]


def _summary(error: SourceError) -> str:
    """Return the package manager's message on one line, without any login that a proxy's address holds."""
    return re.sub(r"//[^/@\s]*@", "//", " ".join(str(error).split())).rstrip(".")


def _wanted(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _matching(rows: Iterable[tuple[str, str]], patterns: list[str]) -> Versions:
    versions: Versions = {}
    for name, version in dict.fromkeys(rows):
        if _wanted(name, patterns):
            versions.setdefault(name, []).append(version.removeprefix("0:"))  # the epoch that goes without saying
    return versions
