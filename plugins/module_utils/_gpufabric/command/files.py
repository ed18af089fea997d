"""Writing on a host without Ansible."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from itertools import count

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


def back_up(path: str, copy: str) -> None:
    """An earlier copy is numbered, as by `cp --backup=numbered`."""
    if os.path.exists(copy):
        _copy(copy, next(name for number in count(1) if not os.path.exists(name := f"{copy}.~{number}~")))
    _copy(path, copy)


def _copy(path: str, copy: str) -> None:
    try:
        os.makedirs(os.path.dirname(copy), 0o755, exist_ok=True)
        shutil.copy2(path, copy)
    except OSError as error:
        raise InputError(f"{path} cannot be backed up as {copy}: {error.strerror}. Run as root.") from error


def delete(path: str) -> None:
    try:
        os.remove(path)
    except OSError as error:
        raise InputError(f"{path} cannot be deleted: {error.strerror}. Run as root.") from error
