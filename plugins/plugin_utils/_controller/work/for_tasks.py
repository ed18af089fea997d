"""A step's work as a role's tasks read it from `_rdma_run`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Callable, TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import Data
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state.backups import has_password, needs_backup
from .batches import missing_directories, reloads_systemd
from .items import Build, Command, Delete, Item, KubeletConfig, Packages, Program, Service, Write

_REPOSITORIES = paths.DNF_SOURCE.partition("{}")[0]


class Work(TypedDict):
    directories: list[str]
    back_up: list[str]
    write: list[str]
    write_secretly: list[str]  # the new text or the old one holds credentials, so no diff may be shown
    delete: list[str]
    files: dict[str, Data]  # by path, the fields of each file that is to be written
    templates: dict[str, str]  # by name, the path of ours or of the operator's
    reload_systemd: bool
    services: dict[str, Data]
    todo: dict[str, list[Data]]  # by name, the fields of each command, build and set of packages
    preview: list[str]  # in check mode, what would have been in `todo`


def for_tasks(items: list[Item], facts: Facts, check_mode: bool, store: Callable[[bytes], str]) -> Work:
    """`store` puts a program in a file on the controller, and returns its path."""
    touched = [item.path for item in items if isinstance(item, (Write, Delete))]
    touched += [item.replaces for item in items if isinstance(item, Command) and item.replaces]
    work: Work = {
        "directories": missing_directories(items, facts),
        "back_up": [path for path in touched if needs_backup(facts, path)]
        + [path for item in items if isinstance(item, Packages) for path in item.edited_files],
        "write": [],
        "write_secretly": [],
        "delete": [],
        "files": {},
        "templates": {},
        "reload_systemd": reloads_systemd(items),
        "services": {},
        "todo": {},
        "preview": [],
    }
    for item in items:
        if isinstance(item, Write):
            had_credentials = item.path.startswith(_REPOSITORIES) and has_password(facts, item.path)
            work["write_secretly" if item.has_credentials or had_credentials else "write"].append(item.path)
            work["files"][item.path] = asdict(item)
            if item.template:
                work["templates"][Path(item.template).name] = item.template
        elif isinstance(item, Program):
            work["write"].append(item.path)
            work["files"][item.path] = {"source": store(item.content)}
        elif isinstance(item, Delete):
            work["delete"].append(item.path)
        elif isinstance(item, Service):
            work["services"][item.name] = asdict(item)
        elif check_mode and isinstance(item, (Command, Build, Packages)):
            # A package manager could only fail, as the repository is not there yet.
            work["preview"].append(f"Would {item}")
        elif isinstance(item, (Command, Build, Packages, KubeletConfig)):
            work["todo"].setdefault(item.name, []).append({**asdict(item), "label": str(item)})
    return work
