"""Writing on a host without Ansible."""

from __future__ import annotations

import os
import stat
import tempfile
import time
from collections.abc import Collection
from itertools import count
from pathlib import Path

from ..common import InputError


def replace(path: str, content: str, mode: int = 0o644) -> None:
    """A reader sees the old content or the new, also after a power cut. The owner stays."""
    directory = os.path.dirname(os.path.abspath(path))
    try:
        os.makedirs(directory, 0o755, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".gpufabric") as scratch:
            with open(f"{scratch}/new", "w", encoding="utf-8", newline="") as file:
                file.write(content)
                file.flush()
                if os.path.exists(path) and os.geteuid() == 0:
                    old = os.stat(path)
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
            os.replace(file.name, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the path, and run as root.") from error


def back_up_beside(path: str) -> None:
    """Under the name that Ansible would give the copy, which is where `remove` looks for it."""
    _copy(path, f"{path}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~")


def back_up(path: str, copy: str, secrets: Collection[str] = ()) -> None:
    """An earlier copy is numbered, as by `cp --backup=numbered`. The copy has a placeholder for each secret."""
    if os.path.exists(copy):
        _copy(copy, next(name for number in count(1) if not os.path.exists(name := f"{copy}.~{number}~")))
    _copy(path, copy, secrets)


def _copy(path: str, copy: str, secrets: Collection[str] = ()) -> None:
    try:
        content, status = Path(path).read_bytes(), os.stat(path)
        for secret in sorted(secrets, key=len, reverse=True):
            content = content.replace(secret.encode(), b"<secret>")
        os.makedirs(os.path.dirname(copy), 0o755, exist_ok=True)
        Path(copy).touch(0o600)
        os.chmod(copy, 0o600)
        Path(copy).write_bytes(content)
        if os.geteuid() == 0:
            os.chown(copy, status.st_uid, status.st_gid)
        os.chmod(copy, stat.S_IMODE(status.st_mode))
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    except OSError as error:
        remedy = "Run as root" if isinstance(error, PermissionError) else f"See `df -h {os.path.dirname(copy)}`"
        raise InputError(f"{path} cannot be backed up as {copy}: {error.strerror}. {remedy}.") from error


def delete(path: str) -> None:
    try:
        os.remove(path)
    except OSError as error:
        raise InputError(f"{path} cannot be deleted: {error.strerror}. Run as root.") from error
