"""See modules/rdma_refresh.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._run_action import RunAction


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "rebooted": {"type": "bool", "default": False},
        "reuse_facts": {"type": "bool", "default": False},
    }

    def name_step(self, options: Data) -> str:
        return "refresh"

    def decide(self, memory: Memory, options: Data) -> Decision:
        self.require_unlocked()
        return self.run_with(memory).refresh(options["rebooted"])
