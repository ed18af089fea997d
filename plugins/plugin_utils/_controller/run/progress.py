"""What to do next on a host, given its facts and what this run has done so far."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.state.jobs import busy_with
from ....module_utils._gpufabric.state.kernel import awaited_upgrade
from ....module_utils._gpufabric.state.reboot import reboot_causes
from ..install import dkms, secure_boot
from ..install.rehearsal import rehearse
from ..install.target_kernel import to_build_for
from ..work.host import Host
from ..work.items import Item, Program, Write, name_of
from . import chain
from .preflight import missing_collections, stop_on
from .reboot import initramfs_command, pending_reboots, remaining_causes, require_bootable


@dataclass(frozen=True)
class Memory:
    """What a run remembers of a host from task to task."""

    outstanding: list[str] = field(default_factory=list)  # the work that the last reading found, in words
    changed: bool = False  # by the present role
    changed_earlier: bool = False  # by a role before it
    earlier_version: str = ""  # what the present step's upgrade can go back to
    deferred: str = ""  # the jobs that keep the present step from going on
    deferrals: dict[str, str] = field(default_factory=dict)  # the same for each step that is still undone
    drained: bool = False
    locked_at: int = 0  # when the run last wrote its lock on the host
    has_secrets: bool = False  # a role's parameter is out of sight of later roles, though its traces are not
    initramfs_requested: bool = False
    awaited_kernel: str = ""  # what the reboot that is under way must bring
    links_reset: bool = False  # by a reboot or a new configuration, so they need time to train
    rehearsed: bool = False  # preflight has had the whole install resolved
    previewed: bool = False  # check mode left work undone
    previewed_files: list[str] = field(default_factory=list)
    earlier_steps_pending: bool = False  # that work would have changed the stack


@dataclass
class Decision:
    memory: Memory
    items: list[Item] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    disruptive: bool = False
    reloads_systemd: bool = False  # so the host needs a fresh check for jobs, though an idle one needs no drain
    drain: bool = False  # the host must be drained before anything else
    initramfs: list[str] | None = None  # the command that rebuilds it
    request_initramfs: bool = False
    reboot: str = ""  # why the host should reboot now
    next_step: str = ""
    uninstalls: bool = False

    @property
    def pending(self) -> bool:
        return bool(self.items or self.drain or self.request_initramfs or self.reboot)


@dataclass(frozen=True)
class Run:
    """A host within a run. Each method reads it at one point of a role."""

    host: Host
    memory: Memory
    check_mode: bool = False
    can_reboot: bool = True
    has_modprobe: bool = True

    def start(self, name: str, facts_reused: bool = False) -> Decision:
        """Decide what to do at the start of a role."""
        memory = replace(
            self.memory,
            changed=self.memory.changed and chain.PLANNERS[name].continues_role,
            changed_earlier=self.memory.changed_earlier or self.memory.changed,
            earlier_version="",
            drained=self.memory.drained and (self.check_mode or paths.DRAIN_RECORD in self.host.facts["files"]),
        )
        if jobs := self._standing_deferral(facts_reused):
            return _deferred(memory, name, jobs)
        now = self._decide(name, memory, rehearses=not (memory.rehearsed or memory.earlier_steps_pending))
        return _previewed(now) if self.check_mode else now

    def go_on(self, name: str, before: str | None = None) -> Decision:
        """Decide again between a role's tasks, on fresh facts. The work `before` the named one must be done."""
        if self.memory.deferred:
            return Decision(self.memory)
        now = self._decide(name, self.memory)
        if now.memory.outstanding != self.memory.outstanding:
            now.memory = replace(now.memory, changed=True)
        names = [name_of(item) for item in now.items]
        if before in names:
            self._require_done(now.items[: names.index(before)])
        return now

    def finish(self, name: str) -> Decision:
        """Confirm after a role's tasks, on fresh facts, that no work is left."""
        now = self.go_on(name)
        self._require_done(now.items)
        if now.drain and now.memory.outstanding:
            return _deferred(now.memory, name, "it changed during the run, and now needs a drain")
        if now.initramfs:
            now.memory = replace(
                now.memory, initramfs_requested=True, changed=now.memory.changed or now.request_initramfs
            )
        return now

    def before_reboot(self, only_if_owed: bool, facts_reused: bool = False) -> Decision:
        """Decide whether to reboot, after a role or the play has asked for it."""
        host, memory = self.host, self.memory
        causes = remaining_causes(host)
        if only_if_owed and not causes:
            return Decision(memory)
        if jobs := self._standing_deferral(facts_reused):
            return _deferred(memory, "reboot", jobs)
        stop_on(dkms.build_failures(to_build_for(host).facts))
        if not (self.can_reboot and host.runs_target_kernel):
            return Decision(
                memory, notes=["The host is not rebooted: rdma_reboot is false, or it cannot be from here."]
            )
        if jobs := busy_with(host.facts, host.settings):
            return _deferred(memory, "reboot", jobs)
        require_bootable(host)
        if upgrade := awaited_upgrade(host.facts, host.settings.rdma_kernel_upgrade):
            memory, causes = replace(memory, awaited_kernel=upgrade), [*causes, f"kernel {upgrade} is to run"]
        elif (built_for := to_build_for(host).kernel) != host.kernel:
            memory = replace(memory, awaited_kernel=built_for)
        return Decision(_resumed(memory, "reboot"), reboot=listed(causes) or "it was asked for")

    def refresh(self, rebooted: bool) -> Decision:
        initramfs = initramfs_command(self.host)
        memory = replace(self.memory, initramfs_requested=self.memory.initramfs_requested and bool(initramfs))
        if rebooted and memory.awaited_kernel not in ("", self.host.kernel) and not self.check_mode:
            raise InputError(
                f"The host came back with kernel {self.host.kernel}, not {memory.awaited_kernel}. Find out where its"
                " boot loader takes the kernel from."
            )
        if rebooted:
            memory = replace(memory, awaited_kernel="", links_reset=True, changed=True)
        return Decision(memory, initramfs=initramfs)

    def _standing_deferral(self, facts_reused: bool) -> str:
        """Return the jobs that still defer this host.

        Later steps build on a deferred one, so they wait too. Fresh facts that show an idle host end that.
        """
        if facts_reused or not self.memory.deferred:
            return self.memory.deferred
        return busy_with(self.host.facts, self.host.settings)

    def _decide(self, name: str, memory: Memory, rehearses: bool = False) -> Decision:
        planner = chain.PLANNERS[name]
        if planner.role == "rdma_remove" and not (self.host.settings.rdma_remove_confirm or self.check_mode):
            raise InputError(
                "Nothing was removed. See with --check what would be, and then pass -e rdma_remove_confirm=true."
            )
        previewed = chain.reshaping_steps_before(name) if memory.previewed else []
        host = replace(self.host, earlier_steps_pending=memory.earlier_steps_pending)
        step = chain.plan_steps(host, [*previewed, name])[name]
        if not self.check_mode and (key := secure_boot.key_to_make(self.host.facts, step.errors)):
            return Decision(memory, [key])  # the next reading stops the role, with the command that enrols it
        stop_on(step.errors + missing_collections(step.items, self.has_modprobe))
        if rehearses:
            stop_on(rehearse(self.host, [step]))
        items = [item for item in step.items if name_of(item) not in memory.previewed_files]
        if not reboot_causes(self.host.facts):
            memory = _resumed(memory, "reboot")
        memory = replace(
            _resumed(memory, name),
            outstanding=[str(item) for item in items],
            earlier_version=memory.earlier_version or step.earlier_version,
        )
        now = Decision(
            memory,
            items,
            step.all_notes if items else step.notes,
            step.disruptive,
            step.reloads_systemd,
            next_step=step.next_step,
            uninstalls=step.uninstalls,
        )
        if now.reloads_systemd and busy_with(self.host.facts, self.host.settings):
            now.disruptive = True
        if planner.checks_initramfs and not items:
            now.initramfs = initramfs_command(self.host)
            now.request_initramfs = bool(now.initramfs) and not memory.initramfs_requested
        if self.can_reboot and not items:
            now.reboot = listed(filter(None, [*pending_reboots(self.host, planner.reboots_for), step.reboot]))
        if now.reboot:
            require_bootable(self.host)  # before the host is drained for it
        # Also for a kernel that is not running: the packages replace the libraries and modules of the one that is.
        return self._protect_jobs(name, now) if now.disruptive or now.reboot else now

    def _protect_jobs(self, name: str, now: Decision) -> Decision:
        settings = self.host.settings
        if settings.rdma_drain and not now.memory.drained and not settings.rdma_image:
            if self.check_mode:
                return replace(now, drain=True)
            return Decision(now.memory, drain=True)  # with no work, so that none can come before the drain
        jobs = busy_with(self.host.facts, settings)
        if jobs and settings.rdma_image:
            raise InputError(f"This is a host at work, not an image: {jobs}. Check the inventory.")
        if jobs:
            return _deferred(now.memory, name if now.items else "reboot", jobs)
        return now

    def _require_done(self, items: list[Item]) -> None:
        if items:
            left = "; ".join(map(str, items))
            raise InputError(diagnose(self.host, f"This had no effect on the host, or was undone: {left}."))


def diagnose(host: Host, failure: str) -> str:
    """Return the failure with any compiler's error before it, as a package manager buries that."""
    builds = dkms.build_failures(to_build_for(host).facts, host.settings.rdma_kernel_upgrade, with_storage=True)
    return "\n".join([*builds, failure])


def _deferred(memory: Memory, name: str, jobs: str) -> Decision:
    return Decision(replace(memory, deferred=jobs, deferrals={**memory.deferrals, name: jobs}))


def _resumed(memory: Memory, name: str) -> Memory:
    others = {step: jobs for step, jobs in memory.deferrals.items() if step != name}
    return replace(memory, deferred="", deferrals=others)


def _previewed(now: Decision) -> Decision:
    """Check mode does none of the work, so later steps must take it as done."""
    memory = now.memory
    written = [item.path for item in now.items if isinstance(item, (Write, Program))]
    now.memory = replace(
        memory,
        changed=memory.changed or now.pending,
        previewed=memory.previewed or bool(now.items or now.reboot),
        previewed_files=memory.previewed_files + written,
        earlier_steps_pending=memory.earlier_steps_pending or now.disruptive or bool(now.reboot),
        initramfs_requested=bool(now.initramfs) or memory.initramfs_requested,
        drained=memory.drained or now.drain,
    )
    return now
