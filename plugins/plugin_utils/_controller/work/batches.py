"""A step's work as plan.json gives it: neighbours of one kind form a batch."""

from __future__ import annotations

import posixpath
from itertools import groupby
from typing import Literal, TypedDict, Union

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.facts import Facts
from .items import Build, Command, Delete, Item, KubeletConfig, Packages, Program, Service, Write


class FileEntry(TypedDict):
    path: str
    content: str
    mode: str
    backup: bool
    validate: str | None


class ProgramEntry(TypedDict):
    path: str


class FileBatch(TypedDict):
    kind: Literal["files"]
    directories: list[str]
    write: list[FileEntry]
    programs: list[ProgramEntry]
    secrets: list[FileEntry]
    delete: list[str]
    then: list[list[str]]  # the commands that have the files read


class CommandEntry(TypedDict):
    why: str
    argv: list[str]
    may_fail: bool


class CommandBatch(TypedDict):
    kind: Literal["commands"]
    commands: list[CommandEntry]


class PackageBatch(TypedDict):
    kind: Literal["packages"]
    manager: str
    state: str
    names: list[str]


class ServiceEntry(TypedDict):
    name: str
    enabled: bool
    state: str | None


class ServiceBatch(TypedDict):
    kind: Literal["services"]
    services: list[ServiceEntry]


class KubeletBatch(TypedDict):
    kind: Literal["kubelet"]
    path: str


Batch = Union[FileBatch, CommandBatch, PackageBatch, ServiceBatch, KubeletBatch]
_KINDS = {
    Write: "files",
    Program: "files",
    Delete: "files",
    Command: "commands",
    Build: "commands",
    Service: "services",
}


def batches(items: list[Item], facts: Facts) -> list[Batch]:
    result: list[Batch] = []
    for kind, neighbours in groupby(items, lambda item: _KINDS.get(type(item))):
        group = list(neighbours)
        if kind == "files":
            result.append(_files(group, facts))
        elif kind == "commands":
            result.append(_commands(group))
        elif kind == "services":
            result.append(_services(group))
        else:
            for item in group:
                if isinstance(item, Packages):
                    result.append(
                        {"kind": "packages", "manager": item.manager, "state": item.state, "names": item.specs}
                    )
                elif isinstance(item, KubeletConfig):
                    result.append({"kind": "kubelet", "path": item.path})
    return result


def missing_directories(items: list[Item], facts: Facts) -> list[str]:
    """Return the directories to make. Those that exist are left out, as they must keep their mode."""
    needed = [posixpath.dirname(item.path) for item in items if isinstance(item, (Write, Program))]
    return [directory for directory in dict.fromkeys(needed) if directory not in facts["directories"]]


def reloads_systemd(items: list[Item]) -> bool:
    return any(item.reload_systemd for item in items if isinstance(item, (Write, Delete)))


def _files(items: list[Item], facts: Facts) -> FileBatch:
    writes = [item for item in items if isinstance(item, Write)]
    return {
        "kind": "files",
        "directories": missing_directories(items, facts),
        "write": [_file(item) for item in writes if not item.secret],
        "programs": [{"path": item.path} for item in items if isinstance(item, Program)],
        "secrets": [_file(item) for item in writes if item.secret],
        "delete": [item.path for item in items if isinstance(item, Delete)],
        "then": [["systemctl", "daemon-reload"]] if reloads_systemd(items) else [],
    }


def _file(item: Write) -> FileEntry:
    return {
        "path": item.path,
        # A runtime's file also holds the operator's keys, such as the login of a proxy.
        "content": "" if item.path in paths.RUNTIME_CONFS else item.content,
        "mode": item.mode,
        "backup": item.backup,
        "validate": item.validate,
    }


def _commands(items: list[Item]) -> CommandBatch:
    commands = []
    for item in items:
        if isinstance(item, Build):
            commands += item.commands()
        elif isinstance(item, Command):
            commands.append(item)
    return {
        "kind": "commands",
        "commands": [{"why": command.why, "argv": command.argv, "may_fail": command.may_fail} for command in commands],
    }


def _services(items: list[Item]) -> ServiceBatch:
    services = [item for item in items if isinstance(item, Service)]
    return {
        "kind": "services",
        "services": [{"name": item.name, "enabled": item.enabled, "state": item.state} for item in services],
    }
