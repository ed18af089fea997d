"""Writing, backing up and deleting files on a host. The module rdma_files and the gpufabric command share it."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Callable

from . import paths
from .common import InputError


def replace(
    path: str,
    content: str | bytes,
    mode: int = 0o644,
    *,
    like: str | None = None,
    validate: Callable[[str], None] = lambda __: None,
) -> None:
    """Write a file so that a reader sees the old content or the new, also after a power cut.

    The file gets the owner and the extended attributes, such as the SELinux context, of `like` or of the old file.
    """
    directory, model = os.path.dirname(os.path.abspath(path)), like or path
    try:
        make_directories(directory)
        with tempfile.TemporaryDirectory(dir=directory, prefix=".gpufabric") as scratch:
            new = f"{scratch}/{os.path.basename(path)}"
            with open(new, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                if os.path.isfile(model):
                    _take_attributes(new, model, with_times=like is not None)
                os.chmod(new, mode)
                os.fsync(file.fileno())
            validate(new)
            os.replace(new, path)
        _sync(directory)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. {_remedy(error, directory)}.") from error


def make_directories(directory: str, mode: int = 0o755) -> None:
    """Make the missing directories.

    The new directories get this mode whatever the umask is, because jobs read the files in them.
    """
    if not os.path.isdir(directory):
        make_directories(os.path.dirname(directory))
        os.makedirs(directory, mode, exist_ok=True)
        os.chmod(directory, mode)


def back_up_beside(path: str) -> str:
    """Copy a file under the name that Ansible would give the copy, which is where `remove` looks for it."""
    return _copy(path, f"{path}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~")


def back_up(source: str, path: str, secrets: Collection[str] = (), backups: str = paths.BACKUPS) -> str:
    """Copy `source` to `path` under `backups`, with a placeholder for each secret, and return the copy's path.

    An earlier copy is numbered, as by `cp --backup=numbered`.
    """
    copy = backups + path
    try:
        make_directories(backups, 0o700)  # a file may have been safe only by the mode of its directory
    except OSError as error:
        raise InputError(f"{backups} cannot be made: {error.strerror}. {_remedy(error, '/var')}.") from error
    if os.path.exists(copy):
        _copy(copy, next(name for number in count(1) if not os.path.exists(name := f"{copy}.~{number}~")))
    return _copy(source, copy, secrets)


def delete(path: str) -> None:
    try:
        os.remove(path)
    except OSError as error:
        raise InputError(f"{path} cannot be deleted: {error.strerror}. {_remedy(error, path)}.") from error


def _copy(path: str, copy: str, secrets: Collection[str] = ()) -> str:
    try:
        content, mode = Path(path).read_bytes(), stat.S_IMODE(os.stat(path).st_mode)
        for secret in sorted(secrets, key=len, reverse=True):
            content = content.replace(secret.encode(), b"<secret>")
        replace(copy, content, mode, like=path)
    except (OSError, InputError) as error:
        raise InputError(f"{path} cannot be backed up, and so is left as it is: {error}") from error
    return copy


def _take_attributes(path: str, model: str, *, with_times: bool) -> None:
    if os.geteuid() == 0:
        status = os.stat(model)
        os.chown(path, status.st_uid, status.st_gid)
    shutil.copystat(model, path)
    if not with_times:
        os.utime(path)


def _sync(directory: str) -> None:
    """Flush to disk, because a record must be there before the change that it describes."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remedy(error: OSError, place: str) -> str:
    if isinstance(error, PermissionError):
        return "Run as root, and see whether `lsattr` shows the file as immutable"
    return f"Check the path, and see `df -h {place}`"
