"""A step's work as a role's tasks read it from `_rdma_run`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Callable, TypedDict

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state.backups import has_password, needs_backup
from .items import Build, Command, Delete, FileItem, Item, KubeletConfig, Packages, Program, Service, Write


class FileWork(TypedDict, total=False):
    """What the action rdma_files needs for one file. It is deleted if it has neither `content` nor `source`."""

    path: str
    group: str
    back_up: bool
    reload_systemd: bool
    hide_diff: bool  # the new text or the old one holds credentials
    content: str
    secret: Data | None  # the fields of a SecretText
    source: str  # the path of a program on the controller
    mode: str
    follow: bool
    back_up_beside: bool
    validate: str | None


class Work(TypedDict):
    files: list[FileWork]
    services: dict[str, Data]
    todo: dict[str, list[Data]]  # by name, the fields of each command, build and set of packages
    preview: list[str]  # in check mode, what would have been in `todo`


def for_tasks(items: list[Item], facts: Facts, check_mode: bool, store: Callable[[bytes], str]) -> Work:
    """Return a step's work in the form that the tasks read.

    `store` puts a program in a file on the controller, and returns its path.
    """
    work: Work = {"files": [], "services": {}, "todo": {}, "preview": []}
    for item in items:
        if isinstance(item, (Write, Program, Delete)):
            work["files"].append(_file_work(item, facts, store))
        elif isinstance(item, Service):
            work["services"][item.name] = asdict(item)
        elif check_mode and isinstance(item, (Command, Build, Packages)):
            # A package manager could only fail, as the repository is not there yet.
            work["preview"].append(f"Would {item}")
        elif isinstance(item, (Command, Build, Packages, KubeletConfig)):
            work["todo"].setdefault(item.name, []).append(
                {**asdict(item), "label": str(item), "only_shown": check_mode}
            )
    return work


def _file_work(item: FileItem, facts: Facts, store: Callable[[bytes], str]) -> FileWork:
    row = managed_files.at(item.path)
    work: FileWork = {"path": item.path, "group": row.group, "back_up": needs_backup(facts, item.path)}
    work["reload_systemd"] = not isinstance(item, Program) and item.reload_systemd
    if isinstance(item, Program):
        work.update({"source": store(item.content), "mode": row.mode})
    elif isinstance(item, Write):
        work.update(
            {
                "content": item.content,
                "secret": asdict(item.secret) if item.secret else None,
                "hide_diff": bool(item.secret) or has_password(facts, item.path) or item.path in paths.RUNTIME_CONFS,
                "mode": item.mode,
                "follow": row.follows_link,
                "back_up_beside": item.backup,
                "validate": item.validate,
            }
        )
    return work
