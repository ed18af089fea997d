"""What a planner writes into: it says how the host should be, and what the facts lack becomes work."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.lookups import is_current, is_our_file
from ....module_utils._gpufabric.managed_files import ManagedFile
from ....module_utils._gpufabric.network.table import AddressRow
from . import templates
from .batches import reloads_systemd
from .host import Host
from .items import Command, Delete, Item, Program, SecretText, Service, Write

Variables = Mapping[str, object]
_UNITS = "/etc/systemd/system/"


@dataclass
class Step:
    host: Host
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # all that it wants, whether the host has them or not
    with_credentials: dict[str, str] = field(default_factory=dict, repr=False)  # the same, with no placeholders
    programs: dict[str, bytes] = field(default_factory=dict)  # the same for binary files
    items: list[Item] = field(default_factory=list)  # the work, in the order of the role's tasks
    disruptive: bool = False  # whether the work could harm a job
    earlier_version: str = ""  # what an upgrade that fails can go back to
    uninstalls: bool = False  # the way back is a removal, which the tasks of rdma_remove carry out
    choice: str = ""  # what the step chose to install, and why
    reboot: str = ""  # why the step wants one, beyond what the facts say that the host needs
    next_step: str = ""  # one of another role, whose files have to follow this one's
    facts_after: Facts | None = None  # the host as it will be, where that changes what the later steps write
    addresses: list[AddressRow] = field(default_factory=list)  # those that the rails are to have

    @property
    def all_notes(self) -> list[str]:
        return [self.choice, *self.notes] if self.choice else self.notes

    @property
    def reloads_systemd(self) -> bool:
        """Return whether the work reloads systemd.

        A reload takes the GPUs from running Docker containers. Enabling a service causes one too.
        """
        changes_service = any(isinstance(item, Service) for item in self.items)
        return self.host.facts["os"]["systemd"] and (changes_service or reloads_systemd(self.items))

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        """Go on after an error, so that the operator sees every cause at once."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))

    def add(self, item: Item, *, disruptive: bool = False) -> None:
        self.items.append(item)
        self.disruptive |= disruptive

    def write(self, path: str, content: str, *, mode: str = "0644", backup: bool = False) -> None:
        """Want a file that has no template."""
        self._want(Write(path, content, mode, backup=backup), content)

    def want(self, file: ManagedFile, variables: Variables | None = None, *, present: bool = True) -> None:
        """Want a file from its template, which reads `variables` as `rdma_file`. If not `present`, want it gone."""
        if not present:
            self.delete(file.path)
            return
        settings, variables = self.host.settings, dict(variables or {})
        source = templates.find(str(file.template), settings)
        shown = templates.render(source, variables, templates.PLACEHOLDERS if file.is_secret else {})
        real = templates.render(source, variables, templates.credentials(settings)) if file.is_secret else shown
        reloads = self._reloads_systemd(file.path, file.is_read_by_systemd)
        item = Write(file.path, shown, file.mode, validate=file.validate, reload_systemd=reloads)
        self._want(item if real == shown else replace(item, secret=SecretText(str(source), variables)), real)

    def write_program(self, path: str, content: bytes) -> None:
        facts = self.host.facts
        self.programs[path] = content
        if path in facts["files"] and not is_our_file(facts, path):
            self.errors.append(f"{path} was not written by this collection, and would be overwritten. Move it away.")
        elif not is_current(facts, path, content, "0755"):
            self.add(Program(path, content))

    def delete(self, path: str) -> None:
        """Plan to delete a file, if the collection wrote it."""
        if is_our_file(self.host.facts, path):
            self.add(Delete(path, self._reloads_systemd(path)))

    def delete_record(self, path: str) -> None:
        """Plan to delete a record.

        A record is JSON, and so has no comment that marks it as ours.
        """
        if path in self.host.facts["files"]:
            self.add(Delete(path, reload_systemd=False))

    def delete_others(self, patterns: Iterable[str]) -> None:
        """Plan to delete the collection's files that match, unless this step has asked for them."""
        for pattern in patterns:
            for path in fnmatch.filter(self.host.facts["files"], pattern):
                if path not in self.files:
                    self.delete(path)

    def mark_applied(self, why: str, record: str, applied: str) -> None:
        """Copy the record of what is written to that of what is in force. While they differ, work is left."""
        self.add(Command("mark_applied", why, ["cp", record, applied]))

    def service(self, name: str, *, enabled: bool = True, state: str | None = None) -> None:
        """Want a service so. One whose unit is not there yet becomes work when the host is read again."""
        now = self.host.facts["services"].get(name)
        if now is None:
            return
        must_start = state == "restarted" or (state == "started" and not now["active"])
        if must_start or now["enabled"] != enabled:
            self.add(Service(name, enabled, state))

    def _want(self, file: Write, real_content: str) -> None:
        self.files[file.path] = file.content
        self.with_credentials[file.path] = real_content
        if not is_current(self.host.facts, file.path, real_content.encode(), file.mode):
            self.add(file)

    def _reloads_systemd(self, path: str, asked: bool = False) -> bool:
        return self.host.facts["os"]["systemd"] and (asked or path.startswith(_UNITS))
