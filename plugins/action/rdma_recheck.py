"""See modules/rdma_recheck.py."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.state.jobs import busy_with
from ..plugin_utils._action import plain
from ..plugin_utils._controller.planners.fabric_network import is_settling
from ..plugin_utils._controller.run.chain import PLANNERS
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._controller.work.items import Build, Packages
from ..plugin_utils._run_action import RunAction

_SETTLE_SECONDS = 30


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "before": {"type": "str"},
        "wait_for": {"choices": ["jobs", "rails"]},
        "finished": {"type": "bool", "default": False},
    }

    def act(self, options: Data) -> Data:
        if self._task.check_mode:  # nothing was done, so the plan stands
            return {**plain(self.variables["_rdma_run"]), "drain": False, "_ansible_no_log": True}
        return super().act(options)

    def decide(self, memory: Memory, options: Data) -> Decision:
        self.require_unlocked()
        settings = self.settings
        if options["wait_for"] == "jobs":
            jobs = f"its jobs to end: {busy_with(self.host.facts, settings)}"
            self.wait(jobs, lambda facts: busy_with(facts, settings), settings.rdma_drain_timeout)
            memory = replace(memory, drained=True)
        elif options["wait_for"] == "rails" and not memory.deferred:
            self.wait("the rails to take their addresses", is_settling, _SETTLE_SECONDS)
            memory = replace(memory, links_reset=True)
        elif options["finished"] and PLANNERS[self.step].resets_links and not memory.deferred:
            memory = replace(memory, links_reset=True)
        run = self.run_with(memory)
        return run.finish(self.step) if options["finished"] else run.go_on(self.step, options["before"])

    def notes(self, now: Decision, options: Data) -> list[str]:
        if options["finished"]:
            return now.notes
        # Ansible prints nothing while a task runs, so the check before it says what is coming.
        coming = [item for item in now.items if isinstance(item, (Packages, Build)) and item.name == options["before"]]
        return [f"This can take minutes, above all where DKMS compiles: {item}." for item in coming]
