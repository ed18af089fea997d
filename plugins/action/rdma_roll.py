"""See modules/rdma_roll.py."""

from __future__ import annotations

import contextlib
import re
from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._gpufabric.common import Data, InputError, counted
from ..plugin_utils._action import Action, plain
from ..plugin_utils._addresses import clashes_in_inventory
from ..plugin_utils._console import say
from ..plugin_utils._controller.reports.failures import failure_text
from ..plugin_utils._controller.run.preflight import is_selected
from ..plugin_utils._controller.run.roll import FILES, NOTHING, announcement, order, progress
from ..plugin_utils._lock import RunLock
from ..plugin_utils._peers import count_versions


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "task": {"required": True, "choices": ["peers", "order", "begin_turn", "failure", "end_turn"]}
    }

    def act(self, options: Data) -> Data:
        result: Data = getattr(self, f"_{options['task']}")()
        return result

    def _hosts(self) -> dict[str, Any]:
        """Return the variables of each host of the play. Nothing of them is templated."""
        return {host: self.variables["hostvars"].raw_get(host) for host in self.variables["ansible_play_hosts"]}

    def _peers(self) -> Data:
        hosts = self._hosts()
        results = {host: own.get("_rdma_run", {}) for host, own in hosts.items()}
        read = {host: run for host, run in results.items() if "facts" in run}
        return {
            "unverified": [host for host, own in hosts.items() if own.get("_rdma_skipped")],
            "peers": count_versions(self, {host: run["facts"] for host, run in read.items()}),
            "clashes": clashes_in_inventory(
                self, {host: plain(run.get("addresses", [])) for host, run in read.items()}
            ),
        }

    def _order(self) -> Data:
        hosts, settings = self._hosts(), self.variables["_rdma_variables"]["settings"]
        failed = [host for host, own in hosts.items() if _has_failed(own)]
        changes = {host: NOTHING if host in failed else str(own["_rdma_run"]["changes"]) for host, own in hosts.items()}
        # A host that turns out to need nothing only in the survey still has to be verified, and perhaps resumed.
        unverified = [host for host, own in hosts.items() if own["_rdma_skipped"] and host not in failed]
        if is_selected("verify", *self.tags()):
            changes.update({host: FILES for host in unverified if changes[host] == NOTHING})
        roll = order(changes, plain(settings["rdma_serial"]))
        if roll["hosts"] and 100 * len(failed) > settings["rdma_max_fail_percentage"] * len(hosts):
            say(
                f"No host is changed, as {counted(len(failed), 'host')} failed already. Leave them out with --limit, or"
                " raise rdma_max_fail_percentage."
            )
            roll["hosts"] = []
        elif roll["hosts"]:
            say(announcement(changes, roll, len(failed)))
        earlier = [name for name in self.variables["groups"] if re.fullmatch(r"gpufabric_roll_\d+", name)]
        return {**roll, "group": f"gpufabric_roll_{len(earlier) + 1}"}

    def _begin_turn(self) -> Data:
        own, groups = self.variables, self.variables["groups"]
        total, batch = len(own["_rdma_roll"]["hosts"]), own["ansible_play_batch"]
        if total > 1:
            tried, failed = (
                len(groups.get(f"{own['_rdma_roll']['group']}_{kind}", [])) for kind in ("tried", "failed")
            )
            say(progress(total, tried, failed, len(batch)))
        return {}

    def _failure(self) -> Data:
        failed = plain(self.variables["ansible_failed_result"])
        is_unreachable = bool(failed.get("host_unreachable"))
        if not (is_unreachable or self._task.check_mode):
            # The failed task has taken the run's memory with it, so the host may be locked.
            with contextlib.suppress(InputError, AnsibleConnectionFailure):  # the lock then expires
                RunLock(self).release()
        message = self.secrets.hidden_in(failure_text(failed))
        # Whatever spoiled one burn could spoil every card of the fleet.
        halts = str(self.variables.get("ansible_failed_task", {}).get("action")).endswith("rdma_firmware")
        return {"msg": message, "host_unreachable": is_unreachable, "again": self.command_to_repeat(), "halts": halts}

    def _end_turn(self) -> Data:
        own = self.variables
        failure, run = own.get("_rdma_failure"), own.get("_rdma_run", {})
        memory = run.get("memory", {})
        if memory.get("locked_at") and not failure:
            RunLock(self).release()
        if _has_failed(own):
            return {"outcome": "halted" if failure and failure.get("halts") else "failed"}
        is_proof = run.get("changed_in_run") and not memory.get("deferrals")
        return {"outcome": "proven" if is_proof else "unproven"}


def _has_failed(own: Any) -> bool:
    """Return whether the host counts as failed for the rolling update.

    In a bring-up, faults of cables and switches fail their hosts only at the end.
    """
    verdict = own.get("_rdma_verdict", {})
    is_excused = own["_rdma_variables"]["settings"]["rdma_bringup"] and verdict.get("only_link_faults")
    return bool(own.get("_rdma_failure") or ("msg" in verdict and not is_excused))
