"""See modules/rdma_fail.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError
from ..plugin_utils._controller.install import secure_boot
from ..plugin_utils._controller.reports.failures import failure_text
from ..plugin_utils._controller.run.chain import PLANNERS
from ..plugin_utils._controller.run.progress import Decision, Memory, diagnose
from ..plugin_utils._run_action import RunAction


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "failure": {"type": "dict"},
        "rolled_back_by": {"choices": list(PLANNERS)},
        "reuse_facts": {"type": "bool", "default": False},
    }

    def name_step(self, options: Data) -> str:
        return str(options["rolled_back_by"] or "failure")

    def decide(self, memory: Memory, options: Data) -> Decision:
        if options["failure"] is None:
            obstacles = secure_boot.obstacles(self.host.facts)
            raise InputError("\n".join(obstacles) or "DKMS has a new signing key. Run site again.")
        failure = failure_text(options["failure"])
        if self.planner:
            raise InputError(f"{failure}\n{self.planner.outcome(self.host, memory.earlier_version)}".strip())
        raise InputError(diagnose(self.host, failure))
