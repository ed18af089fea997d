"""What we set out to install. It is written before the install, so that a half-finished one is known as ours."""

from __future__ import annotations

from typing import TypedDict, cast

from ..work.host import Host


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
    return cast(InstallRecord, host.stored(path))
