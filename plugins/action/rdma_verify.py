"""See modules/rdma_verify.py."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import ClassVar

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.checks.selftest import is_due
from ..module_utils._gpufabric.checks.verdict import gpus_are_joining, is_running, links_are_training, verify
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.findings import Finding, explain
from ..module_utils._gpufabric.selftest.model import SelftestOutcome
from ..module_utils._gpufabric.selftest.record import earlier_results, stack_of
from ..module_utils._gpufabric.selftest.targets import choose_targets, reason_not_to_test
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ..module_utils._gpufabric.state.jobs import busy_with
from ..plugin_utils._action import Action, is_live
from ..plugin_utils._controller.network.listed import listed_rails


class ActionModule(Action):
    RESULT_IS_OUTPUT = True
    OPTIONS: ClassVar[Data] = {
        "wait": {"type": "int"},
        "settings": {"type": "dict", "default": {}},
        "facts": {"type": "dict"},
        "deferred": {"type": "str"},
        "selftest": {"type": "bool"},
        "changed": {"type": "bool", "default": False},
    }

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self._given(options["settings"]), options["facts"])
        if settings.fabric_network_file:
            settings = replace(settings, fabric_network_rails=listed_rails(settings)[0], fabric_network_file=None)
        seconds = settings.verify_wait if options["wait"] is None else options["wait"]
        if is_live(settings):
            read = partial(self.probe, settings)
            facts = self.wait_while(
                "links to come up", partial(links_are_training, settings=settings), facts, read, seconds
            )
            joining_seconds = max(seconds, settings.rdma_link_timeout) if options["changed"] else seconds
            facts = self.wait_while(
                "the GPUs to join the NVLink fabric", gpus_are_joining, facts, read, joining_seconds
            )
        # A role that has run earlier in this playbook has registered its memory. Only site passes facts on.
        provisioning = options["changed"] or bool(self.variables.get("_rdma_run", {}).get("memory"))
        choices = (options["selftest"], settings.verify_selftest)
        is_wanted = next((choice for choice in choices if choice is not None), None)
        if is_wanted is None:
            is_wanted = options["changed"] or (
                provisioning and bool(options["facts"]) and self._selftest_is_due(facts, settings)
            )
        tested = self._selftest(facts, settings) if is_wanted and is_running(facts, settings) else None
        verdict = verify(facts, settings, options["deferred"], tested, provisioning)
        result = {
            **verdict,
            "drained": paths.DRAIN_RECORD in facts["files"],
            "fail_if_unfinished": settings.rdma_fail_unfinished,
        }
        if verdict["passed"]:
            return result
        errors = [Finding.from_data(item) for item in verdict["findings"] if item["severity"] == "error"]
        return {**result, "failed": True, "msg": explain(errors)}

    def _given(self, overrides: Data) -> Data:
        version = {"nvidia_driver_version": self.variable("nvidia_driver_version")}
        try:
            normalise(version)
        except InputError:
            version = {}  # other driver roles give the name another meaning
        return self.given({**version, **overrides}, driver=False)

    def _selftest_is_due(self, facts: Facts, settings: Settings) -> bool:
        """An earlier run may have failed the test, or ended before it."""
        plan = make_plan(facts, settings)
        if self._task.check_mode or busy_with(facts, settings) or reason_not_to_test(facts, plan):
            return False
        return is_due(facts, plan)

    def _selftest(self, facts: Facts, settings: Settings) -> SelftestOutcome:
        plan = make_plan(facts, settings)
        reason = reason_not_to_test(facts, plan) if is_live(settings) else "this is a copy or a snapshot of a host"
        if reason:
            return {"skipped": reason, "results": []}
        targets = choose_targets(facts, plan)
        arguments = {
            "targets": targets,
            "busy_ignore": list(settings.rdma_busy_ignore),
            "stack": stack_of(facts, targets),
            "earlier": earlier_results(facts),
        }
        outcome: SelftestOutcome = self.call("rdma_selftest", arguments)["outcome"]
        return outcome
