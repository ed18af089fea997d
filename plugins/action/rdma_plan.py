"""See modules/rdma_plan.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.findings import explain
from ..module_utils._gpufabric.output.plan import describe_plan
from ..module_utils._gpufabric.stack import chain
from ..module_utils._gpufabric.stack.step import Host, summarised
from ..plugin_utils._action import Action


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"settings": {"type": "dict", "default": {}}}

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self.given(options["settings"]))
        fabric = make_plan(facts, settings)
        steps = chain.plan_steps(Host(facts, settings), chain.CHAIN)
        stack = {
            name: {"work": [summarised(batch) for batch in step.work], "errors": step.errors, "notes": step.notes}
            for name, step in steps.items()
        }
        result = {
            "plan": {**describe_plan(fabric), "steps": stack},
            "nccl_conf": fabric.conf,
            "files": {path: content for step in steps.values() for path, content in step.files.items()},
            "programs": {path: content for step in steps.values() for path, content in step.programs.items()},
        }
        return {**result, "failed": True, "msg": explain(fabric.blockers)} if fabric.blockers else result
