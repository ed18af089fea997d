"""What the actions share that read a host during a run, and register `_rdma_run`."""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Callable

from ansible import constants

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ._action import Action, is_live, plain, public
from ._controller.infiniband.survey import Inventory, subnet_of
from ._controller.install.sources import concerns_amd
from ._controller.run.chain import PLANNERS
from ._controller.run.preflight import stop_on
from ._controller.run.progress import Decision, Memory, Run
from ._controller.run.result import role_result
from ._controller.run.roll import DISRUPTIVE
from ._controller.run.scheduler import scheduler
from ._controller.run.state import RunState, turn_of
from ._controller.work.for_tasks import for_tasks
from ._controller.work.host import Subnet
from ._lock import RunLock
from ._remote import Remote

_SOURCES = ("ofed_source", "nvidia_driver_source", "amd_driver_source")


class RunAction(Action):
    """Subclasses give OPTIONS, `name_step` and `decide`."""

    changes = DISRUPTIVE

    def name_step(self, options: Data) -> str:
        """Return the step to plan. By default it is that of the last action."""
        return str(self.previous["step"])

    def decide(self, memory: Memory, options: Data) -> Decision:
        raise NotImplementedError

    def notes(self, now: Decision, options: Data) -> list[str]:
        return []

    def act(self, options: Data) -> Data:
        self.previous: Data = plain(self.variables.get("_rdma_run", {}))
        self.step = self.name_step(options)
        self.planner, self.lock = PLANNERS.get(self.step), RunLock(self)
        self.settings = self._settings()
        remote = Remote(self, self.settings, self.previous.get("answers"))
        reuse = options.get("reuse_facts") and "facts" in self.previous and self._are_enough(self.previous["facts"])
        self.host = remote.host(self.previous["facts"] if reuse else self.read())
        if self.planner and self.planner.manages_subnet:
            self.host.subnet = self._subnet()
        before = Memory(**self.previous.get("memory", {}))
        try:
            now = self.decide(before, options)
        except InputError:
            self._keep_locked(before, has_work=False)
            raise
        now.memory = self._keep_locked(now.memory, has_work=now.pending or bool(now.initramfs))
        if not now.memory.deferred:
            self.note("\n".join(self.notes(now, options)))
        elif not before.deferred or options.get("reuse_facts") is False:  # as a role that runs alone says it again
            self.note(f"Deferred: {now.memory.deferred}.")
        # It is all for the role's tasks, and holds the commands that drain the host.
        return {**self._state(now, remote), "_ansible_no_log": True}

    def reads_driver_variables(self) -> bool:
        return self.planner is not None and self.planner.reads_driver_variables

    def read(self) -> Facts:
        if self.planner is None:
            return self.probe(self.settings)  # verification may take these facts, so they have the NICs' settings
        return self.probe(self.settings, self.planner.reads_nic_settings, self.planner.reads_files(self.settings))

    def require_unlocked(self) -> None:
        if not self._task.check_mode:
            self.lock.require_free(self.host.facts)

    def wait(self, what: str, unsettled: Callable[[Facts], object], seconds: int) -> None:
        self.host.facts = self.wait_while(what, unsettled, self.host.facts, self.read, seconds)

    def run_with(self, memory: Memory) -> Run:
        can_reboot = self.settings.rdma_reboot and not self.is_controller(self.host.facts)
        return Run(self.host, memory, self._task.check_mode, can_reboot, self.has_modprobe())

    def _state(self, now: Decision, remote: Remote) -> RunState:
        work, settings = (
            for_tasks(now.items, self.host.facts, self._task.check_mode, _scratch_file),
            public(self.settings),
        )
        memory = replace(now.memory, has_secrets=now.memory.has_secrets or self.secrets.are_in([work, settings]))
        drains, variables = scheduler(self.host), self.variables
        forks = variables.get("ansible_forks", constants.DEFAULT_FORKS)
        goes_alone = self.planner is not None and self.planner.manages_subnet
        return {
            **work,
            "step": self.step,
            "pending": now.pending,
            "needs_idle_host": now.disruptive or now.reloads_systemd,
            "drain": now.drain,
            "turn": turn_of(
                variables["inventory_hostname"], variables["ansible_play_batch"], forks, now, goes_alone=goes_alone
            ),
            "next_step": now.next_step,
            "concerns_amd": concerns_amd(self.host),
            "uninstalls": now.uninstalls,
            "initramfs": now.initramfs,
            "request_initramfs": now.request_initramfs,
            "reboot": now.reboot,
            "deferred": memory.deferred,
            "changes": self.changes,
            "changed_in_run": memory.changed or memory.changed_earlier,
            "result": role_result(self.host, memory),
            "scheduler": asdict(drains) if drains else {},
            "settings": settings,
            "has_secrets": memory.has_secrets,
            "memory": asdict(memory),
            "facts": self.host.facts,
            "answers": remote.answers,
        }

    def _keep_locked(self, memory: Memory, *, has_work: bool) -> Memory:
        """Take, renew or release the host's lock.

        A playbook keeps it from a host's first change to the end of its turn, and a role for its own work.
        """
        if self._task.check_mode or self.settings.rdma_image:
            return memory
        if has_work or (memory.locked_at and self.variables.get("_rdma_keeps_lock")):
            return replace(memory, locked_at=self.lock.hold(self.host.facts, self.settings, memory.locked_at))
        if memory.locked_at:
            self.lock.release()
        return replace(memory, locked_at=0)

    def _settings(self) -> Settings:
        with_driver = self.reads_driver_variables()
        settings = normalise(self.given(driver=with_driver))
        stop_on(self.typos(driver=with_driver))
        if not is_live(settings):
            raise InputError("rdma_sysroot and rdma_snapshot are for plan and verify. Unset them to change a host.")
        # Given as one role's parameter, `existing` is out of sight of the later roles and handlers that reboot.
        for name in _SOURCES:
            was_existing = self.previous.get("settings", {}).get(name) == "existing"
            if was_existing and getattr(settings, name) == "auto" and name != f"{self.step}_source":
                existing: Data = {name: "existing"}
                settings = replace(settings, **existing)
        return settings

    def _subnet(self) -> Subnet | None:
        inventory = Inventory(self.variables["inventory_hostname"], self.variables["groups"])
        if inventory.host not in inventory.managers(self.settings):
            return None
        results = self.registered(inventory.groups["all"], "_rdma_infiniband")
        surveys = {host: result["survey"] for host, result in results.items() if "survey" in result}
        return subnet_of(self.settings, inventory, surveys)

    def _are_enough(self, facts: Facts) -> bool:
        if self.planner is None:
            return True
        lacks_qos = self.settings.roce_qos and "qos" not in facts
        lacks_firmware = self.settings.roce_firmware and not _has_firmware(facts, self.settings.roce_firmware)
        lacks_links = self.settings.verify_links and "inspection" not in facts
        if self.planner.reads_nic_settings and (lacks_qos or lacks_firmware or lacks_links):
            return False
        return not self.planner.reads_files(self.settings)


def _has_firmware(facts: Facts, names: Collection[str]) -> bool:
    """Return whether the facts have these firmware settings. They may hold only those for SR-IOV."""
    cards = facts["firmware"]["cards"].values() if "firmware" in facts else ()
    return any(card.keys() >= set(names) for card in cards)


def _scratch_file(content: bytes) -> str:
    """Return the path of a file that holds this, and that Ansible deletes when the run ends."""
    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, delete=False) as file:
        file.write(content)
    return file.name
