"""See modules/rdma_accept.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.checks.verdict import verify
from ..module_utils._gpufabric.checks.waivers import apply_waivers
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ..module_utils._gpufabric.state.jobs import busy_with
from ..plugin_utils._action import is_live, plain
from ..plugin_utils._controller.acceptance.counters import growth, read_counters
from ..plugin_utils._controller.acceptance.parts import parts_of
from ..plugin_utils._verification import Verification


class ActionModule(Verification):
    RESULT_IS_OUTPUT = True
    OPTIONS: ClassVar[Data] = {"stage": {"required": True, "choices": ["before", "after"]}}

    def act(self, options: Data) -> Data:
        settings = normalise(self.given({"verify_strict": True, "verify_links": True}, driver=False))
        if not is_live(settings):
            raise InputError("An acceptance needs live hosts. Unset rdma_sysroot and rdma_snapshot.")
        return self._before(settings) if options["stage"] == "before" else self._after(settings)

    def _before(self, settings: Settings) -> Data:
        facts = self.probe(settings)
        busy = busy_with(facts, settings)
        verdict = self.verdict_on(facts, settings, provisioning=False, in_site=False, selftest=not busy)
        counters = read_counters(facts, make_plan(facts, settings))
        return {**verdict, "busy": busy, "parts": parts_of(facts), "counters": counters}

    def _after(self, settings: Settings) -> Data:
        """Return the counters that have risen, and the faults that the host did not have before."""
        before, facts = plain(self.variables["_rdma_verdict"]), self.probe(settings)
        plan = make_plan(facts, settings)
        risen = growth(before["counters"], read_counters(facts, plan))
        found = [
            item.to_data()
            for item in apply_waivers(list(risen), settings.verify_ignore, settings.verify_waivers, plan.ports)
        ]
        known = {(item["id"], item["subject"]) for item in before["findings"]}
        found += [item for item in verify(facts, settings)["findings"] if (item["id"], item["subject"]) not in known]
        return {"findings": found}
