"""apt or dnf with a cache of its own, and a configuration that is only planned. The host's own stay as they are."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Optional

from .. import paths

PlannedFiles = dict[str, Optional[str]]  # the text by path, or None for a file that is to be deleted
# Shows every version, also one that a lock or a module stream hides.
DNF_QUERY = ("repoquery", "--quiet", "--disableplugin=versionlock", "--disable-modular-filtering")
_APT_KEYS = os.path.dirname(paths.APT_KEY)
_CONFIGURATION = {"apt": ["/etc/apt"], "dnf": ["/etc/yum.repos.d", "/etc/dnf/plugins"]}
_LOCK_PLUGIN = Path("/etc/dnf/plugins/versionlock.conf")
# Other packages hook into `apt-get update`, to rebuild databases of their own.
_NO_HOOKS = "".join(f"#clear APT::Update::{hook};\n" for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"))


class SourceError(Exception):
    """A package source gave no usable answer."""


class Scratch:
    def __init__(self, manager: str, directory: str, files: PlannedFiles) -> None:
        self.manager, self._directory = manager, directory
        self._environment = {**os.environ, "LC_ALL": "C"}
        self.options = self._own_apt_cache() if manager == "apt" else self._own_dnf_cache()
        if files:
            self._configure(files)

    def refresh(self) -> None:
        if self.manager == "apt":
            self.output("apt-get", "update")
        else:
            # The keys of signed indexes are kept in the cache, so the empty one has to take them in again.
            self.output("dnf", "--assumeyes", "makecache")

    def output(self, tool: str, *arguments: str) -> str:
        done = self.run(tool, *arguments)
        if done.returncode:
            raise SourceError(f"{tool} failed: {done.stderr.strip()[-600:]}")
        return done.stdout

    def run(self, tool: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [tool, *self.options, *arguments]
        try:
            done = subprocess.run(
                argv, capture_output=True, text=True, errors="replace", env=self._environment, check=False
            )
        except OSError as error:
            raise SourceError(f"{tool} cannot be run ({error.strerror})") from error
        done.stderr = done.stderr.replace(self._directory, "")
        return done

    def _own_apt_cache(self) -> list[str]:
        os.chmod(self._directory, 0o755)  # apt downloads as a user of its own
        os.makedirs(f"{self._directory}/lists/partial")
        self.write("/no-hooks.conf", _NO_HOOKS)
        return [
            f"--config-file={self._directory}/no-hooks.conf",
            f"-oDir::State::Lists={self._directory}/lists",
            f"-oDir::Log={self._directory}",
            "-oDir::Cache::pkgcache=",
            f"-oDir::Cache::srcpkgcache={self._directory}/cache.bin",
            "-oAcquire::Languages=none",
            "-oAcquire::Retries=3",
        ]

    def _own_dnf_cache(self) -> list[str]:
        return [f"--setopt={name}={self._directory}" for name in ("cachedir", "logdir")]

    def _configure(self, files: PlannedFiles) -> None:
        """Link the host's configuration files into the scratch directory, with the planned ones in their places."""
        root = self._directory
        for source in filter(os.path.isdir, _CONFIGURATION[self.manager]):
            shutil.copytree(source, root + source, copy_function=os.symlink, ignore_dangling_symlinks=True)
        planned = [path for path, content in files.items() if content is not None]
        if paths.DNF_LOCKS in planned and _LOCK_PLUGIN.exists():
            files = {**files, str(_LOCK_PLUGIN): _LOCK_PLUGIN.read_text(encoding="utf-8")}
        for path, content in files.items():
            Path(root + path).unlink(missing_ok=True)  # or the write would follow the link
            if content is not None:
                for named in planned:  # a source names its key and its CA
                    content = content.replace(named, root + named)
                self.write(path, content, is_public=path.startswith(_APT_KEYS))
        if self.manager == "apt":
            # Only this file is read before apt.conf.d.
            self.write("/apt.conf", f'Dir::Etc "{root}/etc/apt/";\n')
            self._environment["APT_CONFIG"] = f"{root}/apt.conf"
        else:
            self.options += [
                f"--setopt=reposdir={root}/etc/yum.repos.d",
                f"--setopt=pluginconfpath={root}/etc/dnf/plugins",
            ]

    def write(self, path: str, content: str, *, is_public: bool = False) -> str:
        """Write a file in the scratch directory, and return its real path."""
        file = Path(self._directory + path)
        if not file.parent.exists():
            file.parent.mkdir(parents=True)
            file.parent.chmod(0o755)  # whatever the umask
        file.touch(0o600)
        file.write_text(content, encoding="utf-8")
        if is_public:  # apt downloads, and checks signatures, as a user of its own
            file.chmod(0o644)
        return str(file)


@contextmanager
def scratch(manager: str, files: PlannedFiles | None = None) -> Iterator[Scratch]:
    """Yield apt or dnf with a temporary, freshly updated cache."""
    with tempfile.TemporaryDirectory() as directory:
        tool = Scratch(manager, directory, files or {})
        tool.refresh()
        yield tool
