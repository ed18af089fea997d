"""See modules/rdma_plan.py."""

from __future__ import annotations

import base64
from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.findings import explain
from ..plugin_utils._action import Action
from ..plugin_utils._controller.run import chain
from ..plugin_utils._controller.run.description import describe_host_plan
from ..plugin_utils._controller.run.outlook import outlook
from ..plugin_utils._controller.work.host import Host


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"settings": {"type": "dict", "default": {}}}

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self.given(options["settings"]))
        fabric = make_plan(facts, settings)
        host = Host(facts, settings)
        steps = chain.plan_steps(host, chain.CHAIN)
        programs = {path: content for step in steps.values() for path, content in step.programs.items()}
        result = {
            "plan": describe_host_plan(facts, fabric, steps),
            "outlook": outlook(host, fabric, steps),
            "nccl_conf": fabric.conf,
            "files": {path: content for step in steps.values() for path, content in step.files.items()},
            "programs": {path: base64.b64encode(content).decode() for path, content in programs.items()},
        }
        return {**result, "failed": True, "msg": explain(fabric.blockers)} if fabric.blockers else result
