"""The roles have the tasks that the planners and the stories rely on."""

import functools
import json
import re

import pytest
import yaml

from lab import amd_hosts
from lab.shell import CHECKOUT
from lab.steps import steps
from plugins.module_utils._gpufabric import managed_files
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.work.items import (
    Build,
    Delete,
    KubeletConfig,
    Packages,
    Program,
    Service,
    Write,
    name_of,
)
from released import cases
from released.planning import planned

# The module that does each kind of work. A command may be done by any.
MODULES = {
    Packages: {"apt", "dnf"},
    Build: {"command"},
    Service: {"systemd_service"},
    KubeletConfig: {"include_tasks"},
}


@functools.cache
def tasks_in(file, work="", parents=()):
    """Return the tasks of a file and of those that it includes, with the variables that select their work filled in."""
    values = {
        "todo[_rdma_work]": f"todo.{work}",
        "_rdma_work in": f"'{work}' in",
    }
    text = json.dumps(yaml.safe_load(file.read_text()))
    for variable, value in values.items():
        text = text.replace(variable, value)
    tasks, pending = [], json.loads(text)
    while pending:
        task = pending.pop()
        pending += task.pop("block", []) + task.pop("always", [])
        included = task.get("ansible.builtin.include_tasks") or task.get("ansible.builtin.import_tasks")
        path = (file.parent / str(included)).resolve()
        tasks.append(task)
        if path.is_file() and path not in parents:
            tasks += tasks_in(path, task.get("vars", {}).get("_rdma_work", work), (*parents, file))
    return tasks


def does(task, item):
    if isinstance(item, (Write, Program, Delete)):
        options = task.get("gpufabric.rdma.rdma_files", {})
        groups = (options or {}).get("delete" if isinstance(item, Delete) else "write", [])
        return options is None or managed_files.at(item.path).group in groups
    modules = {key.rpartition(".")[2] for key in task if "." in key}
    if not modules & MODULES.get(type(item), modules - {"debug", "include_tasks", "rdma_recheck", "rdma_files"}):
        return False
    name, loop = name_of(item), task.get("loop", [])
    selection = f"{loop} {task.get('when')}"
    if not isinstance(item, Service):
        return f"todo.{name} " in selection or f"'{name}' in _rdma_run.todo" in selection
    return isinstance(loop, str) or name in loop


@pytest.mark.parametrize("name", cases.CASES)
def test_each_piece_of_work_has_a_task_that_does_it(name, tmp_path):
    require_tasks(planned(name, *cases.build(name, tmp_path)))


@pytest.mark.parametrize("has_driver", [False, True], ids=["install", "rebuild"])
def test_so_has_the_work_on_amds_driver(host, has_driver):
    amd_hosts.build(host, driver=None, nic={})
    amd_hosts.ofed(host)
    if has_driver:
        amd_hosts.dkms_driver(host, built_with_ofed=False)
    found = steps(host)
    assert found["amd_driver"].items
    require_tasks(found)


def require_tasks(planned_steps):
    for step_name, step in planned_steps.items():
        role = chain.PLANNERS[step_name].role
        tasks = tasks_in(CHECKOUT / "roles" / role / "tasks/main.yml")
        assert [str(item) for item in step.items if not any(does(task, item) for task in tasks)] == [], role


def test_the_tasks_that_stories_name_exist():
    stories = "".join(file.read_text() for file in CHECKOUT.glob("tests/integration/**/*.py"))
    wanted = set(re.findall(r'\((?:before|task)="(.*?)"', stories))
    files = [*CHECKOUT.glob("roles/*/*/*.yml"), *CHECKOUT.glob("playbooks/**/*.yml")]
    assert wanted
    assert wanted <= set(re.findall(r"- name: (.*)", "".join(file.read_text() for file in files)))
