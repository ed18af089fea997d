"""Kills ansible-playbook after the first task that changes a host, or before the task named in LAB_STOP_BEFORE."""

import os
import signal

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "interrupt"

    def v2_runner_on_ok(self, result):
        # A debug task is changed only to notify a handler.
        if "LAB_STOP_BEFORE" not in os.environ and result.is_changed() and not result._task.action.endswith("debug"):
            self._die(result._task.name)

    def v2_playbook_on_task_start(self, task, is_conditional):
        if task.name == os.environ.get("LAB_STOP_BEFORE"):
            self._die(task.name)

    def v2_playbook_on_handler_task_start(self, task):
        self.v2_playbook_on_task_start(task, False)

    def _die(self, name):
        os.write(1, f"\nInterrupted at: {name}\n".encode())
        os.kill(os.getpid(), signal.SIGKILL)
