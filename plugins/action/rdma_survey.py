"""See modules/rdma_survey.py."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.facts import Facts
from ..plugin_utils._controller.run.chain import PLANNERS, REMOVAL
from ..plugin_utils._controller.run.preflight import preflight, require_image_builder, steps_to_run, stop_on
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._controller.run.roll import NOTHING, survey
from ..plugin_utils._run_action import RunAction


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "of": {"required": True, "choices": ["preflight", "site", "remove"]},
        "reuse_facts": {"type": "bool", "default": False},
    }

    def name_step(self, options: Data) -> str:
        return str(options["of"])

    def reads_driver_variables(self) -> bool:
        return self.step in ("preflight", "site")

    def read(self) -> Facts:
        files = PLANNERS["remove_stack"].reads_files(self.settings) if self.step == "remove" else []
        return self.probe(self.settings, self.step == "site", files)

    def decide(self, memory: Memory, options: Data) -> Decision:
        self.require_unlocked()
        return self._for_removal(memory) if self.step == "remove" else self._for_provisioning(memory)

    def notes(self, now: Decision, options: Data) -> list[str]:
        return now.notes

    def _for_removal(self, memory: Memory) -> Decision:
        run = self.run_with(memory)
        checked = run.start("remove_preflight")
        self.changes = survey(run, REMOVAL).changes
        return Decision(memory, notes=checked.notes if self.changes == NOTHING else [])

    def _for_provisioning(self, memory: Memory) -> Decision:
        tags, skip_tags = self.tags()
        if self.variables.get("_rdma_takes_all_hosts"):
            require_image_builder(self.host, len(self.variables["ansible_play_hosts_all"]))
        run, key = self.run_with(memory), []
        if "fabric_network" in steps_to_run(self.settings, tags, skip_tags):
            stop_on(self.address_clashes())
        # The survey runs under every tag. Without preflight's, each role finds its own causes to stop.
        if self.step == "preflight" or ({"all", "preflight"} & set(tags) and "preflight" not in skip_tags):
            key = preflight(self.host, tags, skip_tags, run.has_modprobe, not run.check_mode, not memory.rehearsed)
            memory = replace(memory, rehearsed=True)
        if self.step == "preflight" or key:
            return Decision(memory, key)
        self.changes, notes = survey(run, steps_to_run(self.settings, tags, skip_tags))
        return Decision(memory, notes=notes)
