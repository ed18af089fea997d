"""Running an action plugin in this process, with a HostTree as a stand-in for the host's end of the connection."""

import importlib
from types import SimpleNamespace
from unittest import mock

from ansible.parsing.dataloader import DataLoader
from ansible.playbook.task import Task
from ansible.template import Templar

from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.modules import rdma_lock

from .steps import OFFERED, TRUST, offering


class HostVars(dict):
    raw_get = dict.__getitem__


class Controller:
    def __init__(self, tree, **variables):
        self.tree = tree
        self.variables = {
            "inventory_hostname": "node",
            "ansible_play_batch": ["node"],
            "ansible_run_tags": ["all"],
            **TRUST,
            **variables,
        }
        self.variables.setdefault("groups", {"all": ["node"]})
        self.variables.update(ansible_play_hosts=["node"], ansible_play_hosts_all=["node"])
        self.variables["hostvars"] = HostVars(node=self.variables)
        self.calls = []  # the modules that were run on the host
        self.failure = None  # raised in place of the next one

    def run(self, name, register=None, check_mode=False, parameters=None, **options):
        """`parameters` are variables that only this task sees, as a role's are."""
        task = Task()
        task.action, task.args, task.check_mode = name, options, check_mode
        task.get_play = lambda: SimpleNamespace(vars={}, handlers=[], compile_roles_handlers=list)
        connection = SimpleNamespace(
            transport="ssh", _shell=SimpleNamespace(tmpdir=None), _play_context=SimpleNamespace(no_log=False)
        )
        plugin = importlib.import_module(f"plugins.action.{name}").ActionModule
        action = plugin(task, connection, None, DataLoader(), Templar())
        action._execute_module = self._execute
        action._shared_loader_obj = SimpleNamespace(module_loader=SimpleNamespace(has_plugin=lambda _: True))
        result = action.run(task_vars={**self.variables, **(parameters or {})})
        if register:
            self.variables[register] = result
        return result

    def step(self, step, **options):
        return self.run("rdma_step", register="_rdma_run", step=step, **options)

    def look(self, action, **options):
        """Run one of the other actions that register `_rdma_run`, such as `recheck`."""
        return self.run(f"rdma_{action}", register="_rdma_run", **options)

    def _execute(self, name, arguments, task_vars):
        self.calls.append(name.rpartition(".")[2])
        if self.failure:
            raise self.failure
        if name.endswith("rdma_package_info"):
            return offering(OFFERED)(arguments)
        if name.endswith("rdma_transaction_info"):
            return {"added": [], "changed_versions": [], "removed": [], "error": None}
        if name.endswith("rdma_lock"):
            return self._swap_lock(**arguments)
        if name.endswith(".uri"):
            return {"failed": True, "msg": f"Request to {arguments['url']} failed: connection refused"}
        if name.endswith("rdma_selftest"):
            return {"outcome": {"skipped": "this host is a stand-in", "results": []}}
        assert name.endswith("rdma_facts")
        return {"ansible_facts": {"rdma": probe(str(self.tree.root), files=arguments["files"])}}

    def _swap_lock(self, replaces, content=None):
        with mock.patch.object(paths, "RUN_LOCK", str(self.tree.path(paths.RUN_LOCK))):
            self.tree.path("/var/lib").mkdir(parents=True, exist_ok=True)
            return {"other": rdma_lock.swap(replaces, content)}
