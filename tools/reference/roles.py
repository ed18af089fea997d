"""What is known of each role: from roles.yml, from the declarations of its variables, and from its tasks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from plugins.module_utils._gpufabric import managed_files
from plugins.module_utils._gpufabric.settings.declaration import Declaration, declarations
from plugins.module_utils._gpufabric.settings.variables import Settings

CHECKOUT = Path(__file__).resolve().parents[2]
Task = dict[str, Any]
_INCLUDES = ("ansible.builtin.include_tasks", "ansible.builtin.import_tasks")


@dataclass(frozen=True)
class Role:
    name: str
    variables: dict[str, Declaration]
    summary: str
    purpose: str
    example: str
    result: str = ""
    allow_duplicates: bool = False  # whether one play may list it several times
    files: list[str] = field(default_factory=list)  # those of another program's that it changes

    def tasks(self, file: str = "main.yml", depth: int = 0) -> Iterator[tuple[int, Task]]:
        """Each task with its depth, in order, through the role's own task files."""
        for task in _flattened(yaml.safe_load((CHECKOUT / "roles" / self.name / "tasks" / file).read_text())):
            yield depth, task
            included = task.get(_INCLUDES[0]) or task.get(_INCLUDES[1])
            if isinstance(included, str) and "/" not in included and included != file:
                yield from self.tasks(included, depth + 1)

    def managed_files(self) -> dict[str, str]:
        """By path or pattern, the name of its template, if it has one."""
        declared = {row.path: row.template or "" for row in managed_files.FILES if row.role == self.name}
        return dict(sorted({**dict.fromkeys(self.files, ""), **declared}.items()))

    def templates(self) -> list[str]:
        return sorted(path.name for path in CHECKOUT.glob(f"roles/{self.name}/templates/*.j2"))


def read_roles() -> list[Role]:
    variables = {part.__module__.rpartition(".")[2]: declarations(part) for part in Settings.__bases__}
    described = yaml.safe_load(Path(__file__).with_name("roles.yml").read_text())
    return [Role(name, variables.get(name, {}), **texts) for name, texts in described.items()]


def _flattened(tasks: list[Task]) -> Iterator[Task]:
    for task in tasks:
        if "block" in task:
            yield from _flattened(task["block"] + task.get("always", []))
        else:
            yield task
