"""See modules/rdma_verify.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.checks.verdict import links_are_training, verify
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.findings import Finding, explain
from ..plugin_utils._action import Action, is_live, wait_while


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "wait": {"type": "int"},
        "settings": {"type": "dict", "default": {}},
        "facts": {"type": "dict"},
        "deferred": {"type": "str"},
    }

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self.given(options["settings"], driver=False), options["facts"])
        seconds = settings.verify_wait if options["wait"] is None else options["wait"]
        if is_live(settings):
            facts = wait_while(
                lambda facts: links_are_training(facts, settings), facts, lambda: self.probe(settings), seconds
            )
        verdict = verify(facts, settings, options["deferred"])
        if verdict["passed"]:
            return {**verdict}
        errors = [Finding(**item) for item in verdict["findings"] if item["severity"] == "error"]
        return {**verdict, "failed": True, "msg": explain(errors)}
