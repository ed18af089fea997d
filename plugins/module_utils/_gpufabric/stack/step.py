"""A step's outstanding work, as data for the shared tasks to carry out."""

from __future__ import annotations

import base64
import fnmatch
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Callable

from .. import paths
from ..common import Data, InputError, from_document
from ..settings import Settings

# Answers a question about what a repository holds. See `repository.py` for the questions.
Lookup = Callable[[Data], Data]


@dataclass
class Host:
    facts: Data
    settings: Settings
    lookup: Lookup | None = None  # None where no repository may be asked, as in a plan
    ahead: bool = False  # a preview: earlier steps have work that is taken as done

    @property
    def kernel(self) -> str:
        return str(self.facts["kernel"]["target"])

    @property
    def runs_target_kernel(self) -> bool:
        """Whether modules may be loaded, services started and the host rebooted."""
        return not self.facts["os"]["contained"] and self.facts["kernel"]["running"] == self.facts["kernel"]["target"]

    def claim(self, path: str) -> Data:
        """What an earlier run of ours set out to install. Empty if it never did."""
        if path not in self.facts["files"]:
            return {}
        try:
            return from_document(self.facts["files"][path]["text"] or "", path)
        except InputError as error:
            raise InputError(f"{error} Restore it, or delete it and name the source in a variable.") from error


@dataclass
class Step:
    """Planners say how things should be, and only what the facts lack becomes work.

    Work is done one batch at a time, and the host is probed and planned again after each.
    """

    host: Host
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # all that it wants, written or not
    programs: dict[str, str] = field(default_factory=dict)  # the same for binary files, in base64
    work: list[Data] = field(default_factory=list)
    disruptive: bool = False

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """So that the operator sees every cause at once."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))

    def write(
        self,
        path: str,
        content: str,
        *,
        real_content: str | None = None,
        mode: str = "0644",
        backup: bool = False,
        validate: str | None = None,
        then: Iterable[str] = (),
    ) -> None:
        """With `real_content` the file is a secret, and `content` has placeholders in its place."""
        self.files[path] = content
        mode = "0600" if real_content else mode
        now = self.host.facts["files"].get(path, {})
        if (now.get("sha256"), now.get("mode")) != (sha256(real_content or content), mode):
            file = {"path": path, "content": content, "mode": mode, "backup": backup, "validate": validate}
            self._change_file("secrets" if real_content else "write", file, path, then)

    def write_program(self, path: str, content: bytes) -> None:
        self.programs[path] = base64.b64encode(content).decode()
        now = self.host.facts["files"].get(path, {})
        if now and not now["ours"]:
            self.errors.append(f"{path} is not ours, and would be lost. Move it away.")
        elif (now.get("sha256"), now.get("mode")) != (hashlib.sha256(content).hexdigest(), "0755"):
            self._change_file("programs", {"path": path, "base64": self.programs[path]}, path, ())

    def configure(self, path: str, *lines: str, then: Iterable[str] = ()) -> None:
        self.write(path, marked(*lines), then=then)

    def delete(self, path: str) -> None:
        if self.host.facts["files"].get(path, {}).get("ours"):
            self._change_file("delete", path, path, ())

    def delete_others(self, patterns: Iterable[str]) -> None:
        """Those of our files that match, and that this step has not asked for."""
        for path in (path for pattern in patterns for path in fnmatch.filter(self.host.facts["files"], pattern)):
            if path not in self.files:
                self.delete(path)

    def run(self, why: str, *argv: str, disruptive: bool = False, may_fail: bool = False) -> None:
        self._batch("commands", commands=[])["commands"].append({"why": why, "argv": list(argv), "may_fail": may_fail})
        self.disruptive |= disruptive

    def packages(self, manager: str, state: str, names: list[str]) -> None:
        if names:
            self.work.append({"kind": "packages", "manager": manager, "state": state, "names": names})
            self.disruptive = True

    def service(self, name: str, *, enabled: bool = True, state: str | None = None) -> None:
        now = self.host.facts["services"].get(name)
        if now and (now["enabled"] != enabled or state == "restarted" or (state == "started" and not now["active"])):
            self._batch("services", services=[])["services"].append({"name": name, "enabled": enabled, "state": state})

    def _change_file(self, action: str, item: object, path: str, then: Iterable[str]) -> None:
        batch = self._batch("files", directories=[], write=[], programs=[], secrets=[], delete=[], then=[])
        batch[action].append(item)
        directory = path.rpartition("/")[0] or "/"
        if action != "delete" and directory not in (*batch["directories"], *self.host.facts["directories"]):
            batch["directories"].append(directory)
        if not then and path.startswith("/etc/systemd/system/") and self.host.facts["os"]["systemd"]:
            then = ("systemctl", "daemon-reload")
        if then and list(then) not in batch["then"]:
            batch["then"].append(list(then))

    def _batch(self, kind: str, **empty: object) -> Data:
        if not self.work or self.work[-1]["kind"] != kind:
            self.work.append({"kind": kind, **empty})
        return self.work[-1]


def summarised(batch: Data) -> Data:
    """Without the bytes of programs."""
    return (
        {**batch, "programs": [{"path": file["path"]} for file in batch["programs"]]} if "programs" in batch else batch
    )


def marked(*lines: str) -> str:
    return "\n".join([f"# {paths.MARKER}.", *lines]) + "\n"


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
