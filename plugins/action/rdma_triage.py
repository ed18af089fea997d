"""See modules/rdma_triage.py."""

from __future__ import annotations

from dataclasses import replace
from typing import NoReturn

from ansible.errors import AnsibleError

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, InputError
from ..plugin_utils._controller.network.listed import planned_addresses
from ..plugin_utils._controller.run.preflight import is_selected, preflight, steps_to_run
from ..plugin_utils._controller.run.progress import Decision, Memory
from ..plugin_utils._controller.run.roll import NOTHING, survey
from ..plugin_utils._run_action import RunAction
from ..plugin_utils._variables import checked_variables
from ..plugin_utils._verification import Verification


class _NeedsPeersError(Exception):
    """The host is to get the versions of the other hosts, which have not all been read yet."""


def _unknown_peers() -> NoReturn:
    raise _NeedsPeersError


class ActionModule(RunAction, Verification):
    def act(self, options: Data) -> Data:
        variables = checked_variables(self)
        try:
            result = {**super().act(options), "addresses": planned_addresses(self.host)}
            if self.changes == NOTHING and is_selected("verify", *self.tags()):
                verdict = self.verdict_on(self.host.facts, self.settings, provisioning=True, in_site=True)
                result["verdict"] = self.secrets.hidden_in(verdict)
        except (InputError, AnsibleError):
            result = {"_ansible_no_log": True}  # the survey tries again, and fails the host with the cause
        return {**result, "variables": variables}

    def name_step(self, options: Data) -> str:
        return "triage"

    def reads_driver_variables(self) -> bool:
        return True

    def decide(self, memory: Memory, options: Data) -> Decision:
        """Find out only whether the host needs nothing. The survey takes a closer look at any other."""
        host = replace(self.host, peers=_unknown_peers)
        run, (tags, skip_tags) = replace(self.run_with(memory), host=host), self.tags()
        try:
            self.require_unlocked()
            changes, notes = survey(run, steps_to_run(self.settings, tags, skip_tags))
            if changes != NOTHING or paths.DRAIN_RECORD in host.facts["files"]:
                return Decision(memory)
            if is_selected("preflight", tags, skip_tags):
                preflight(host, tags, skip_tags, run.has_modprobe)
        except (InputError, _NeedsPeersError):
            return Decision(memory)
        self.changes = NOTHING
        return Decision(memory, notes=notes)

    def notes(self, now: Decision, options: Data) -> list[str]:
        return now.notes
