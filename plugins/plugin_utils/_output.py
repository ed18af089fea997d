"""The controller's output directory, and the terminal."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._gpufabric.common import Data, InputError, from_document, listed
from ..module_utils._gpufabric.findings import FindingData, finding_ids
from ..module_utils._gpufabric.paths import MARKER
from ..module_utils._gpufabric.settings.variables import normalise

# Beyond this many hosts, the terminal gets details only for those that need attention.
DETAILED_HOSTS = 4


class Output:
    def __init__(self, given: Data, check_mode: bool = False) -> None:
        directory = normalise({"rdma_output_dir": given.get("rdma_output_dir")}).rdma_output_dir
        self.directory = Path(os.path.abspath(os.path.expanduser(directory)))
        self._check_mode = check_mode

    def path(self, folder: str | None, name: str) -> Path:
        if folder is None:
            return self.directory / name
        if not folder.strip("."):
            return self.directory / f"_{folder}" / name
        # A chroot's name in the inventory is its path.
        return self.directory / folder.replace("/", "_") / name

    def write(self, folder: str | None, name: str, content: str | bytes) -> None:
        if self._check_mode:
            return
        path = self.path(folder, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}. Correct rdma_output_dir.") from error

    def read(self, folder: str, name: str) -> Data | None:
        """A document that an earlier run left, if it can be used."""
        try:
            return from_document(self.path(folder, name).read_text(encoding="utf-8", errors="replace"), name)
        except (OSError, InputError):
            return None

    def remove(self, folder: str | None, *names: str) -> None:
        """Delete an earlier run's output, so that it cannot pass for this one's."""
        if self._check_mode:
            return
        for name in names:
            path = self.path(folder, name)
            try:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"{path} cannot be replaced: {error.strerror}. Correct rdma_output_dir.") from error

    def remove_ours(self, folder: str) -> None:
        """Delete the files that we generated there. In a GitOps checkout the others are the operator's."""
        for path in self.path(folder, "").rglob("*"):
            if path.is_file() and ".git" not in path.parts and MARKER.encode() in path.read_bytes()[:120]:
                self.remove(folder, str(path))

    def announce(self) -> None:
        if not self._check_mode:
            Display().display(f"\nWritten under {self.directory}")


def show(title: str, body: str) -> None:
    if body:
        Display().display(f"\n== {title} ==\n{body}")


def failures(findings: dict[str, list[FindingData]]) -> dict[str, str]:
    """By host that has errors, a line to fail it with."""
    errors = {host: finding_ids(found, "error") for host, found in findings.items()}
    return {host: f"{listed(names)}; see the findings above." for host, names in errors.items() if names}
