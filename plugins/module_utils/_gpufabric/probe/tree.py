"""Read-only access to a host's files. Whatever cannot be read is None."""

from __future__ import annotations

import fnmatch
import os
import re
import stat

from ..common import natural_order
from ..facts import ReadFailures

_MAX_LINKS = 40
_SLOT_BYTES = 256


def _read_slot(table: int, number: int) -> str | None:
    try:
        # A link could lead out of a copy of a host.
        slot = os.open(str(number), os.O_RDONLY | os.O_NOFOLLOW, dir_fd=table)
    except OSError:
        return None
    try:
        return os.read(slot, _SLOT_BYTES).decode(errors="replace").strip()
    except OSError:
        return None
    finally:
        os.close(slot)


class Tree:
    """The live host, or a copy of one under `root`. Absolute links in a copy stay inside it."""

    def __init__(self, root: str = "/", hidden: tuple[str, ...] = ()) -> None:
        self._hidden = hidden
        self.root = os.path.realpath(root).rstrip("/")
        self.is_live = not self.root
        self._resolved: dict[str, str] = {}
        self.failures: ReadFailures = {}

    def resolve(self, path: str, depth: int = 0) -> str:
        """Return the path with every link followed, as the host itself would spell it."""
        if not path.strip("/"):
            return ""
        if path not in self._resolved:
            head, __, name = path.rstrip("/").rpartition("/")
            parent = self.resolve(head, depth)
            if name == "..":
                result = parent.rpartition("/")[0]
            else:
                result = parent if name == "." else f"{parent}/{name}"
            if depth < _MAX_LINKS and os.path.islink(self.root + result):
                target = os.readlink(self.root + result)
                if target.startswith(f"{self.root}/"):
                    target = target[len(self.root) :]
                result = self.resolve(os.path.join(parent or "/", target), depth + 1)
            self._resolved[path] = result
        return self._resolved[path]

    def local(self, path: str) -> str:
        """Return where this process finds the host's path."""
        if f"{path}/".startswith(self._hidden):
            return f"{os.devnull}/hidden"
        return path if self.is_live else self.root + self.resolve(path)

    def data(self, path: str, size: int = -1, offset: int = 0) -> bytes | None:
        try:
            with open(self.local(path), "rb", buffering=0) as file:
                if offset:
                    file.seek(offset)
                return file.read(size)
        except OSError:
            return None

    def text(self, path: str) -> str | None:
        data = self.data(path)
        return None if data is None else data.decode(errors="replace")

    def lines(self, path: str) -> list[str]:
        return (self.text(path) or "").splitlines()

    def value(self, path: str, pattern: str = r"(.+)") -> str | None:
        """Return the first group of `pattern`, if a one-line attribute matches it whole."""
        match = re.fullmatch(pattern, (self.text(path) or "").strip(), re.ASCII)
        return match[1] if match else None

    def number(self, path: str) -> int | None:
        digits = self.value(path, r"(-?[0-9]{1,20})")
        return None if digits is None else int(digits)

    def names(self, directory: str) -> list[str]:
        try:
            return sorted(os.listdir(self.local(directory)), key=natural_order)
        except OSError:
            return []

    def slots(self, directory: str) -> dict[int, str | None]:
        """Return a table that sysfs shows as numbered files, in order.

        A port has hundreds, so the path is looked up once.
        """
        try:
            table = os.open(self.local(directory), os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return {}
        try:
            numbers = sorted(int(name) for name in os.listdir(table) if name.isdecimal())
            return {number: _read_slot(table, number) for number in numbers}
        except OSError:
            return {}  # the device has just gone
        finally:
            os.close(table)

    def glob(self, pattern: str) -> list[str]:
        found = [""]
        for part in pattern.strip("/").split("/"):
            if re.search(r"[*?[]", part):
                found = [f"{base}/{name}" for base in found for name in fnmatch.filter(self.names(base or "/"), part)]
            else:
                found = [f"{base}/{part}" for base in found]
        return [path for path in found if self.exists(path)]

    def link(self, path: str) -> str | None:
        """Return a link's own target, whether or not that exists."""
        head, __, name = path.rpartition("/")
        try:
            return os.readlink(f"{self.local(head)}/{name}")
        except OSError:
            return None

    def link_name(self, path: str) -> str | None:
        target = self.link(path)
        return os.path.basename(target.rstrip("/")) if target else None

    def stat(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(self.local(path))
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        return self.stat(path) is not None

    def mode(self, path: str) -> str | None:
        status = self.stat(path)
        return f"{stat.S_IMODE(status.st_mode):04o}" if status else None

    def changed_at(self, path: str) -> float:
        status = self.stat(path)
        return status.st_mtime if status else 0.0
