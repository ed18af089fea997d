"""See modules/rdma_reboot_check.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._run_action import RunAction


class ActionModule(RunAction):
    OPTIONS: ClassVar[Data] = {
        "asked_by": {"required": True, "choices": ["facts", "role", "play"]},
        "announce": {"type": "bool", "default": False},
        "reuse_facts": {"type": "bool", "default": False},
    }

    def name_step(self, options: Data) -> str:
        return "reboot"

    def decide(self, memory: Memory, options: Data) -> Decision:
        self.require_unlocked()
        if options["asked_by"] == "play" and self._play_has_handler("reboot node"):
            return Decision(memory)
        return self.run_with(memory).before_reboot(options["asked_by"] == "facts", options["reuse_facts"])

    def notes(self, now: Decision, options: Data) -> list[str]:
        if now.reboot and options["announce"] and not self._task.check_mode:
            return [f"Rebooting, as {now.reboot}. Waiting up to {self.settings.rdma_reboot_timeout} seconds for it."]
        return now.notes

    def _play_has_handler(self, name: str) -> bool:
        play = self._task.get_play()
        blocks = [*play.handlers, *play.compile_roles_handlers()]
        return any(handler.name == name for block in blocks for handler in block.get_tasks())
