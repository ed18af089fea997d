"""See modules/rdma_step.py."""

from __future__ import annotations

import tempfile
from dataclasses import asdict, replace
from functools import partial
from typing import Callable, ClassVar

from ansible import constants

from ..module_utils._gpufabric.checks.verdict import links_are_training
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.probe.tree import Tree
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ..module_utils._gpufabric.state.jobs import busy_with
from ..plugin_utils._action import Action, is_live, plain, public
from ..plugin_utils._controller.infiniband.survey import Inventory, subnet_of
from ..plugin_utils._controller.planners.fabric_network import is_settling
from ..plugin_utils._controller.reports.failures import failure_text
from ..plugin_utils._controller.run.chain import PLANNERS, REMOVAL
from ..plugin_utils._controller.run.preflight import preflight, require_image_builder, steps_to_run, stop_on
from ..plugin_utils._controller.run.progress import Decision, Memory, Run, diagnose
from ..plugin_utils._controller.run.result import role_result
from ..plugin_utils._controller.run.roll import DISRUPTIVE, NOTHING, survey
from ..plugin_utils._controller.run.scheduler import scheduler
from ..plugin_utils._controller.work.batches import batches
from ..plugin_utils._controller.work.for_tasks import for_tasks
from ..plugin_utils._controller.work.host import Subnet
from ..plugin_utils._controller.work.items import Build, Packages
from ..plugin_utils._lock import RunLock
from ..plugin_utils._remote import Remote

_REBOOTS = ("reboot", "owed_reboot", "notified_reboot")
_SURVEYS = ("site_survey", "remove_survey")
_SOURCES = ("ofed_source", "nvidia_driver_source")
_SETTLE_SECONDS = 30
_ALL_AT_ONCE = -1  # the turn of every host whose work can meet no job


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "step": {"required": True, "choices": ["preflight", *_SURVEYS, *PLANNERS, *_REBOOTS, "read", "refresh"]},
        "previous": {"type": "dict", "default": {}},
        "reuse_facts": {"type": "bool", "default": False},
        "after": {"choices": ["drain", "work", "reconfiguration", "all_work", "reboot", "restore"]},
        "before": {"type": "str"},
        "failure": {"type": "dict"},
    }

    def act(self, options: Data) -> Data:
        self.step, self.planner = options["step"], PLANNERS.get(options["step"])
        previous = options["previous"] or plain(self.variables.get("_rdma_run", {}))
        if self.planner and options["after"] and self._task.check_mode and not options["failure"]:
            return {**previous, "drain": False, "_ansible_no_log": True}  # nothing was done, so the gate's plan stands
        self.settings = self._settings(previous.get("settings", {}))
        remote, self.lock = Remote(self, self.settings, previous.get("answers")), RunLock(self)
        reuse = options["reuse_facts"] and "facts" in previous and self._are_enough(previous["facts"])
        self.host = remote.host(previous["facts"] if reuse else self._read())
        if self.planner and self.planner.manages_subnet:
            self.host.subnet = self._subnet()
        before = Memory(**previous.get("memory", {}))
        self.changes = DISRUPTIVE
        try:
            self._stop_with_failure(before, options)
            if self.step != "read" and not self._task.check_mode:
                self.lock.require_free(self.host.facts)
            now = self._decide(self._wait_for_host(before, options["after"]), options)
        except InputError:
            self._keep_locked(before, has_work=False)
            raise
        now.memory = self._keep_locked(now.memory, has_work=now.pending or bool(now.initramfs))
        self._show_notes(now, before, options)
        work = for_tasks(now.items, self.host.facts, self._task.check_mode, _scratch_file)
        has_secrets = before.has_secrets or self.secrets.are_in([work, public(self.settings)])
        now.memory = replace(now.memory, has_secrets=has_secrets)
        drains = scheduler(self.host)
        return {
            **work,
            "_ansible_no_log": True,  # it is all for the role's tasks, and holds the commands that drain the host
            "has_secrets": has_secrets,
            "changes": self.changes,
            "step": self.step,
            "check_mode": self._task.check_mode,
            "pending": now.pending,
            "work": batches(now.items, self.host.facts),
            "disruptive": now.disruptive,
            "needs_idle_host": now.disruptive or now.reloads_systemd,
            "drain": now.drain,
            "turn": [self._turn(now)],
            "follow_up": now.follow_up,
            "uninstalls": now.uninstalls,
            "initramfs": now.initramfs,
            "request_initramfs": now.request_initramfs,
            "reboot": now.reboot,
            "deferred": now.memory.deferred,
            "changed_in_run": now.memory.changed or now.memory.changed_earlier,
            "result": role_result(self.host, now.memory),
            "memory": asdict(now.memory),
            "facts": self.host.facts,
            "answers": remote.answers,
            "scheduler": asdict(drains) if drains else {},
            "settings": public(self.settings),
        }

    def _stop_with_failure(self, memory: Memory, options: Data) -> None:
        if self.planner and options["after"] == "restore":
            outcome = self.planner.outcome(self.host, memory.earlier_version)
            raise InputError(f"{failure_text(options['failure'])}\n{outcome}".strip())
        if options["failure"]:
            raise InputError(diagnose(self.host, failure_text(options["failure"])))

    def _keep_locked(self, memory: Memory, *, has_work: bool) -> Memory:
        """A playbook keeps the lock from a host's first change to the end of its turn, and a role for its own work."""
        if self._task.check_mode or self.settings.rdma_image:
            return memory
        if has_work or (memory.locked_at and self.variables.get("_rdma_keeps_lock")):
            return replace(memory, locked_at=self.lock.hold(self.host.facts, self.settings, memory.locked_at))
        if memory.locked_at:
            self.lock.release()
        return replace(memory, locked_at=0)

    def _settings(self, earlier: Data) -> Settings:
        with_driver = self.planner.reads_driver_variables if self.planner else self.step in ("preflight", "site_survey")
        settings = normalise(self.given(driver=with_driver))
        stop_on(self.typos(driver=with_driver))
        if not is_live(settings):
            raise InputError("rdma_sysroot and rdma_snapshot are for plan and verify. Unset them to change a host.")
        # Given as one role's parameter, `existing` is out of sight of the later roles and handlers that reboot.
        for name in _SOURCES:
            is_its_own_role = name == f"{self.step}_source"
            if earlier.get(name) == "existing" and getattr(settings, name) == "auto" and not is_its_own_role:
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
            return bool(self.step != "remove_survey")
        lacks_qos = self.settings.roce_qos and "qos" not in facts
        lacks_firmware = self.settings.roce_firmware and "firmware" not in facts
        if self.planner.reads_nic_settings and (lacks_qos or lacks_firmware):
            return False
        return not self.planner.reads_files(self.settings)

    def _read(self) -> Facts:
        if self.planner is None:
            # Verification takes these facts, of a converged host or after a handler has run.
            files = PLANNERS["remove_stack"].reads_files(self.settings) if self.step == "remove_survey" else []
            return self.probe(self.settings, self.step not in ("preflight", "remove_survey"), files)
        return self.probe(self.settings, self.planner.reads_nic_settings, self.planner.reads_files(self.settings))

    def _wait_for_host(self, memory: Memory, after: str | None) -> Memory:
        settings = self.settings
        if after == "drain":
            jobs = f"its jobs to end: {busy_with(self.host.facts, settings)}"
            self._wait(jobs, lambda facts: busy_with(facts, settings), settings.rdma_drain_timeout)
            return replace(memory, drained=True)
        if memory.deferred or self._task.check_mode:
            return memory
        if after == "reconfiguration":
            self._wait("the rails to take their addresses", is_settling, _SETTLE_SECONDS)
            return replace(memory, links_reset=True)
        if self.planner and self.planner.resets_links and after == "all_work":
            return replace(memory, links_reset=True)
        if self.planner and self.planner.waits_for_links and not after and self.host.runs_target_kernel:
            may_come = partial(self._links_may_come, links_reset=memory.links_reset)
            self._wait("links to come up", may_come, settings.rdma_link_timeout)
        return memory

    def _wait(self, what: str, unsettled: Callable[[Facts], object], seconds: int) -> None:
        self.host.facts = self.wait_while(what, unsettled, self.host.facts, self._read, seconds)

    def _links_may_come(self, facts: Facts, links_reset: bool) -> bool:
        # One dead cable must not slow every run down.
        worth_waiting = links_reset or make_plan(facts, self.settings).conf is None
        return worth_waiting and links_are_training(facts, self.settings)

    def _decide(self, memory: Memory, options: Data) -> Decision:
        run = Run(self.host, memory, self._task.check_mode, self._can_reboot(), self.has_modprobe())
        if self.step in ("preflight", "site_survey"):
            return self._preflight(run)
        if self.step == "remove_survey":
            checked = run.start("remove_preflight")
            self.changes = survey(run, REMOVAL).changes
            return Decision(memory, notes=checked.notes if self.changes == NOTHING else [])
        if self.step == "read":
            return Decision(memory)
        if self.step == "refresh":
            return run.refresh(rebooted=options["after"] == "reboot")
        if self.step == "notified_reboot" and self._play_has_handler("reboot node"):
            return Decision(memory)
        if self.step in _REBOOTS:
            return run.before_reboot(self.step == "owed_reboot", options["reuse_facts"])
        if options["after"] is None:
            return run.start(self.step, options["reuse_facts"])
        if options["after"] == "all_work":
            return run.finish(self.step)
        return run.go_on(self.step, options["before"])

    def _preflight(self, run: Run) -> Decision:
        tags, skip_tags = self.variables.get("ansible_run_tags", ()), self.variables.get("ansible_skip_tags", ())
        if self.variables.get("_rdma_takes_all_hosts"):
            require_image_builder(self.host, len(self.variables["ansible_play_hosts_all"]))
        memory, key = run.memory, []
        # The survey runs under every tag. Without preflight's, each role finds its own causes to stop.
        if self.step == "preflight" or ({"all", "preflight"} & set(tags) and "preflight" not in skip_tags):
            key = preflight(self.host, tags, skip_tags, run.has_modprobe, not run.check_mode, not memory.rehearsed)
            memory = replace(memory, rehearsed=True)
        if self.step == "preflight" or key:
            return Decision(memory, key)
        self.changes, notes = survey(run, steps_to_run(self.settings, tags, skip_tags))
        return Decision(memory, notes=notes)

    def _can_reboot(self) -> bool:
        # The controller can also be reached over SSH, under any name.
        same_boot = self.host.facts["boot"]["id"] == (Tree().value("/proc/sys/kernel/random/boot_id") or "unknown")
        return self.settings.rdma_reboot and not same_boot and not self._connection.transport.endswith("local")

    def _play_has_handler(self, name: str) -> bool:
        play = self._task.get_play()
        blocks = [*play.handlers, *play.compile_roles_handlers()]
        return any(handler.name == name for block in blocks for handler in block.get_tasks())

    def _turn(self, now: Decision) -> int:
        """Hosts in service go no more at a time than there are forks, so that none queues after its look for jobs."""
        goes_alone = self.planner is not None and self.planner.manages_subnet
        if not goes_alone and (not (now.disruptive or now.reboot) or now.drain or now.memory.drained):
            return _ALL_AT_ONCE
        name, batch = self.variables["inventory_hostname"], self.variables["ansible_play_batch"]
        position = [*batch, name].index(name)  # a failed host has left the batch, yet --force-handlers runs it
        forks: int = self.variables.get("ansible_forks", constants.DEFAULT_FORKS)
        return position if goes_alone else position // forks

    def _show_notes(self, now: Decision, before: Memory, options: Data) -> None:
        at_gate = options["after"] is None
        if now.memory.deferred:
            is_news = not before.deferred or (at_gate and not options["reuse_facts"])
            notes = [f"Deferred: {now.memory.deferred}."] if is_news else []
        elif options["after"] == "all_work" or (at_gate and (self._task.check_mode or not now.pending)):
            notes = now.notes
        else:
            notes = []
        self.note("\n".join([*notes, *self._long_waits(now, options)]))

    def _long_waits(self, now: Decision, options: Data) -> list[str]:
        """Ansible prints nothing while a task runs, so the look before it says what is coming."""
        if self._task.check_mode:
            return []
        if self.step in _REBOOTS and now.reboot and options["before"] == "reboot":
            return [f"Rebooting, as {now.reboot}. Waiting up to {self.settings.rdma_reboot_timeout} seconds for it."]
        coming = [item for item in now.items if isinstance(item, (Packages, Build)) and item.name == options["before"]]
        return [f"This can take minutes, above all where DKMS compiles: {item}." for item in coming]


def _scratch_file(content: bytes) -> str:
    """The path of a file that holds this, and that Ansible deletes when the run ends."""
    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, delete=False) as file:
        file.write(content)
    return file.name
