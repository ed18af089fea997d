"""Writing on a host without Ansible."""

from __future__ import annotations

import os
import shutil
import tempfile
import time

from ..common import InputError


def replace(path: str, content: str, mode: int = 0o644, *, backup: bool = False) -> None:
    """A reader sees the old content or the new, also after a power cut."""
    directory = os.path.dirname(os.path.abspath(path))
    try:
        os.makedirs(directory, 0o755, exist_ok=True)
        if backup:
            shutil.copy2(path, f"{path}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~")  # named as Ansible's are
        with tempfile.TemporaryDirectory(dir=directory, prefix=".gpufabric") as scratch:
            with open(f"{scratch}/new", "w", encoding="utf-8", newline="") as file:
                file.write(content)
                file.flush()
                os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
            os.replace(file.name, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the path, and run as root.") from error


def delete(path: str) -> None:
    try:
        os.remove(path)
    except OSError as error:
        raise InputError(f"{path} cannot be deleted: {error.strerror}. Run as root.") from error
