"""Verifying a host that has been read: waiting for its links, the self-test, and the verdict."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.checks.cabling import awaits_lldp
from ..module_utils._gpufabric.checks.selftest import is_due
from ..module_utils._gpufabric.checks.verdict import gpus_are_joining, is_running, links_are_training, verify
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.findings import Finding, explain
from ..module_utils._gpufabric.selftest.model import SelftestOutcome
from ..module_utils._gpufabric.selftest.record import earlier_results, stack_of
from ..module_utils._gpufabric.selftest.targets import choose_targets, reason_not_to_test
from ..module_utils._gpufabric.settings.variables import Settings
from ..module_utils._gpufabric.state.jobs import busy_with
from ._action import Action, is_live
from ._controller.network.listed import listed_rails

_LLDP_SECONDS = 35  # a switch speaks every 30, and lldpd may have only just started


class Verification(Action):
    def verdict_on(
        self,
        facts: Facts,
        settings: Settings,
        *,
        provisioning: bool,
        in_site: bool,
        changed: bool = False,
        deferred: str | None = None,
        wait: int | None = None,
        selftest: bool | None = None,
    ) -> Data:
        """Return a task's result. `in_site`, a self-test that is due is run, though the host has not `changed`."""
        if settings.fabric_network_file:
            settings = replace(settings, fabric_network_rails=listed_rails(settings)[0], fabric_network_file=None)
        if is_live(settings):
            facts = self._settled(facts, settings, settings.verify_wait if wait is None else wait, changed)
        is_wanted = settings.verify_selftest if selftest is None else selftest
        if is_wanted is None:
            is_wanted = changed or (in_site and self._selftest_is_due(facts, settings))
        tested = self._selftest(facts, settings) if is_wanted and is_running(facts, settings) else None
        verdict = verify(facts, settings, deferred, tested, provisioning)
        result = {
            **verdict,
            "drained": paths.DRAIN_RECORD in facts["files"],
            "fail_if_unfinished": settings.rdma_fail_unfinished,
        }
        if verdict["passed"]:
            return result
        errors = [Finding.from_data(item) for item in verdict["findings"] if item["severity"] == "error"]
        return {**result, "failed": True, "msg": explain(errors)}

    def _settled(self, facts: Facts, settings: Settings, seconds: int, changed: bool) -> Facts:
        read = partial(self.probe, settings)
        facts = self.wait_while(
            "links to come up", partial(links_are_training, settings=settings), facts, read, seconds
        )
        if changed and settings.cabling_lldp:
            is_silent = partial(awaits_lldp, settings=settings)
            facts = self.wait_while("the switches to name themselves", is_silent, facts, read, _LLDP_SECONDS)
        seconds = max(seconds, settings.rdma_link_timeout) if changed else seconds
        return self.wait_while("the GPUs to join the NVLink fabric", gpus_are_joining, facts, read, seconds)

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
