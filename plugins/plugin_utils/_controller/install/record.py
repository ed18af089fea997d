"""What we set out to install. It is written before the install, so that a half-finished one is known as ours."""

from __future__ import annotations

import posixpath
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from ..work.host import Host

_SOURCES = ("nvidia", "preconfigured", "inbox", "distribution")


class KeyRecord(TypedDict):
    fingerprints: list[str]  # those that were trusted
    sha256: str | None  # of the file that was written for them


class InstallRecord(TypedDict, total=False):
    source: str
    key: KeyRecord | None
    # Only of the driver.
    version: str
    modules: str
    members: list[str]  # the packages that are locked at its version


def install_record(host: Host, path: str) -> InstallRecord:
    """It is empty if we never installed this part of the stack."""
    role = posixpath.basename(path).removesuffix(".json")
    remedy = f"Delete it, and run site with {role}_source set to the source that was installed, such as nvidia."
    record = host.stored(path, InstallRecord, remedy)
    if path in host.facts["files"] and record.get("source") not in _SOURCES:
        raise InputError(f"{path} is damaged: it has no usable `source`. {remedy}")
    return record
