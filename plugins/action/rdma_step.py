"""See modules/rdma_step.py."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from ..module_utils._gpufabric.checks.verdict import links_are_training
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.facts import Facts
from ..plugin_utils._controller.run.chain import PLANNERS
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._run_action import RunAction


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "step": {"required": True, "choices": list(PLANNERS)},
        "reuse_facts": {"type": "bool", "default": False},
    }

    def name_step(self, options: Data) -> str:
        return str(options["step"])

    def decide(self, memory: Memory, options: Data) -> Decision:
        self.require_unlocked()
        needs_links = PLANNERS[self.step].waits_for_links and self.host.runs_target_kernel
        if needs_links and not (memory.deferred or self._task.check_mode):
            may_come = partial(self._links_may_come, links_reset=memory.links_reset)
            self.wait("links to come up", may_come, self.settings.rdma_link_timeout)
        return self.run_with(memory).start(self.step, options["reuse_facts"])

    def notes(self, now: Decision, options: Data) -> list[str]:
        return now.notes if self._task.check_mode or not now.pending else []

    def _links_may_come(self, facts: Facts, links_reset: bool) -> bool:
        # One dead cable must not slow every run down.
        worth_waiting = links_reset or make_plan(facts, self.settings).conf is None
        return worth_waiting and links_are_training(facts, self.settings)
