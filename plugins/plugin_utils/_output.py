"""The controller's output directory. A list of hashes tells the files that are still as written from the rest."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import posixpath
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ..module_utils._gpufabric.common import InputError, counted, printable, truncated_list
from ..module_utils._gpufabric.documents import from_document, read_file, to_document
from ._console import say

_HASHES = ".gpufabric-written.json"
_BACKUPS = "backups"
_NO_HOSTS_FOLDER = (_BACKUPS, "kubernetes", "kubernetes-logs", "switches")
_SHOWN = 3


class Output:
    """Paths are relative to the directory."""

    def __init__(self, directory: Path, hosts: Iterable[str], *, writes: bool = True, deletes: bool = True) -> None:
        """`hosts` are all of the inventory's."""
        self.directory, self.writes, self._deletes = directory, writes, writes and deletes
        self._folders = Counter([*map(_folder_name, hosts), *_NO_HOSTS_FOLDER])
        self._hashes: dict[str, str] = {}
        self._backup_folder: Path | None = None
        self._moved: list[str] = []
        self._kept: list[str] = []

    @contextlib.contextmanager
    def opened(self) -> Iterator[Output]:
        """Lock the directory while it is written, because under the free strategy each host's task may write."""
        if not self.writes:
            yield self
            return
        with self._trying("."):
            self.directory.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.directory, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # NFS locks no directory
                fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(OSError, InputError, KeyError, TypeError, ValueError):
                self._hashes = dict(from_document(read_file(str(self.directory / _HASHES)), _HASHES)["files"])
            yield self
        finally:
            self._put(_HASHES, to_document({"files": dict(sorted(self._hashes.items()))}).encode())
            os.close(lock)
            self._tell_what_was_spared()

    def folder_of(self, host: str) -> str:
        name = _folder_name(host)
        is_taken = self._folders[name] > 1 and (name != host or name in _NO_HOSTS_FOLDER)
        return f"{name}-{_hash(host.encode())[:8]}" if is_taken else name

    def read(self, path: str) -> tuple[bytes, float] | None:
        """Return a file's content and the time when it was written."""
        try:
            return read_file(str(self.directory / path)), (self.directory / path).stat().st_mtime
        except OSError:
            return None

    def write(self, path: str, content: str | bytes) -> None:
        if not self.writes:
            return
        data = content.encode(errors="replace") if isinstance(content, str) else content
        present = self._present_hash(path)
        if present != _hash(data):
            if present not in (None, self._hashes.get(path)):
                self._back_up(path)
            self._put(path, data)
        self._hashes[path] = _hash(data)

    def withdraw(self, path: str) -> None:
        """Take a file away, so that it cannot pass for this run's."""
        present = self._present_hash(path) if self._deletes else None
        if present is None:
            return
        if present == self._hashes.pop(path, None):
            self._delete(path)
        else:
            self._back_up(path)

    def replace_folders(self, folders: Collection[str], files: dict[str, str | bytes]) -> None:
        """Write these files, and delete what else the collection wrote in those folders. Anything else there stays."""
        for path, content in files.items():
            self.write(path, content)
        left_over = [path for path in self._hashes if path not in files and not _parents(path).isdisjoint(folders)]
        for path in left_over if self._deletes else ():
            present = self._present_hash(path)
            if present == self._hashes.pop(path):
                self._delete(path)
            elif present:
                self._kept.append(path)

    def closing_text(self) -> str:
        return f"Written under {self.directory}" if self.writes else ""

    def _present_hash(self, path: str) -> str | None:
        file = self.directory / path
        with self._trying(path):
            if file.is_file():
                return _hash(file.read_bytes())
            return "no plain file" if os.path.lexists(file) else None

    def _put(self, path: str, data: bytes) -> None:
        """Write a new file and rename it, so that no reader meets half of it and no link is followed."""
        file = self.directory / path
        with self._trying(path):
            file.parent.mkdir(parents=True, exist_ok=True)
            scratch = file.with_name(f".{file.name}.{os.getpid()}")
            scratch.write_bytes(data)
            scratch.replace(file)

    def _delete(self, path: str) -> None:
        with self._trying(path):
            (self.directory / path).unlink()

    def _back_up(self, path: str) -> None:
        with self._trying(path):
            if self._backup_folder is None:
                (self.directory / _BACKUPS).mkdir(exist_ok=True)
                self._backup_folder = Path(
                    tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self.directory / _BACKUPS)
                )
            (self._backup_folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).rename(self._backup_folder / path)
        self._moved.append(path)

    def _tell_what_was_spared(self) -> None:
        if self._moved:
            what = f"{counted(len(self._moved), 'file')} that may have been edited or written by someone else"
            say(printable(f"Moved {what} to {self._backup_folder}: {truncated_list(self._moved, _SHOWN)}."))
        if self._kept:
            say(printable(f"No longer generated, and kept as it was edited: {truncated_list(self._kept, _SHOWN)}."))

    @contextlib.contextmanager
    def _trying(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"{self.directory / path} cannot be written: {error.strerror}. Correct rdma_output_dir."
            ) from error


def _folder_name(host: str) -> str:
    """Return the name of a host's folder. A chroot's name in the inventory is its path."""
    return host.replace("/", "_") if host.strip(".") else f"_{host}"


def _parents(path: str) -> set[str]:
    """Return a path's parent folders, or none for a path that leads out of the directory."""
    parts = path.split("/")
    return set() if ".." in parts else {posixpath.join(*parts[:end]) for end in range(1, len(parts))}


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
