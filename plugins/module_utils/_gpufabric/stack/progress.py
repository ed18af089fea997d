"""What to do next on a host, given its facts and what this run has done so far."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .. import paths
from ..common import Data, InputError, listed
from . import chain, dkms
from .step import Host, Step, summarised

_STACK = ("ofed", "nvidia_driver", "host_tuning", "peermem_build", "peermem")
_PREFLIGHT = (*_STACK, "fabric_network")
_MAX_ROUNDS = 12


@dataclass
class Progress:
    """Passed from task to task as plain data."""

    work: list[Data] = field(default_factory=list)  # the first batch is the one to do now
    notes: list[str] = field(default_factory=list)
    initramfs: list[str] | None = None
    reboot: str = ""  # why the host should reboot now
    rounds: int = 0
    deferred: str = ""  # why nothing more may be done in this run
    drained: bool = False
    links_reset: bool = False  # by a reboot or a new configuration, so they need time to train
    previewed: bool = False  # check mode left work undone
    ahead: bool = False  # and that work would have changed the stack

    def fresh(self) -> Progress:
        return replace(self, work=[], notes=[], initramfs=None, reboot="", rounds=0)


def preflight(host: Host) -> None:
    if host.settings.rdma_image and paths.RAIL_RECORD in host.facts["files"]:
        raise InputError(
            f"This is a provisioned host, not an image. Check the inventory. To make an image of it all the same,"
            f" delete {paths.RAIL_RECORD} and {host.settings.nccl_conf_path}, which describe its own hardware."
        )
    _raise(
        [
            error
            for step in chain.plan_steps(host, _STACK if host.settings.rdma_image else _PREFLIGHT).values()
            for error in step.errors
        ]
    )


def advance(host: Host, name: str, before: Progress, *, worked: bool, check_mode: bool, can_reboot: bool) -> Progress:
    """`worked` says that the first batch of `before` has just been done."""
    now = before.fresh()
    now.drained |= worked and before.work[0]["kind"] == "drain"
    step = chain.plan_steps(replace(host, ahead=before.ahead), [name])[name]
    _raise(step.errors)
    now.work, now.notes, now.rounds = step.work, step.notes, before.rounds + 1 if worked else 0
    if worked and now.work and (summarised(now.work[0]) == summarised(before.work[0]) or now.rounds > _MAX_ROUNDS):
        raise InputError(diagnose(host.facts, f"This had no effect on the host: {_describe(now.work[0])}."))
    if not now.work and name in _STACK:
        now.initramfs = chain.initramfs_command(host)
        owners = _STACK if name == "peermem_build" else [name]
        now.reboot = chain.owed_reboot(host, owners) if can_reboot else ""
    # Also for a kernel that is not running: the packages replace the libraries and modules of the one that is.
    if step.disruptive or now.reboot:
        now = _protect_jobs(host, step, now, check_mode)
    now.previewed |= check_mode and bool(now.work or now.reboot)
    now.ahead |= check_mode and (step.disruptive or bool(now.reboot))
    return now


def before_reboot(host: Host, before: Progress, can_reboot: bool) -> Progress:
    """The last look, whoever asked for the reboot."""
    now, jobs = before.fresh(), chain.jobs(host)
    _raise(dkms.build_failures(host.facts))
    if not (can_reboot and host.runs_target_kernel):
        return replace(now, notes=["The host is not rebooted: rdma_reboot is false, or it cannot be from here."])
    return replace(now, deferred=_busy(jobs)) if jobs else replace(now, reboot="it is idle")


def diagnose(facts: Data, failure: str) -> str:
    """A package manager buries the compiler's error, so that comes first."""
    return "\n".join([*dkms.build_failures(facts), failure])


def _protect_jobs(host: Host, step: Step, now: Progress, check_mode: bool) -> Progress:
    if host.settings.rdma_drain and not now.drained and not host.settings.rdma_image:
        return replace(now, work=[{"kind": "drain"}, *step.work], reboot=now.reboot if check_mode else "")
    jobs = chain.jobs(host)
    if jobs and host.settings.rdma_image:
        raise InputError(f"This is a host at work, not an image: {_busy(jobs)}. Check the inventory.")
    return replace(now.fresh(), deferred=_busy(jobs)) if jobs else now


def _busy(jobs: list[str]) -> str:
    return listed(jobs[:3]) + (f" and {len(jobs) - 3} more" if len(jobs) > 3 else "")


def _describe(batch: Data) -> str:
    things = [
        *batch.get("names", []),
        *batch.get("delete", []),
        *(file["path"] for file in batch.get("write", []) + batch.get("programs", []) + batch.get("secrets", [])),
        *(" ".join(command["argv"]) for command in batch.get("commands", [])),
        *(f"{service['name']} (see `journalctl -u {service['name']}`)" for service in batch.get("services", [])),
    ]
    return f"{batch['kind']}: {listed(things)}"


def _raise(errors: list[str]) -> None:
    if errors:
        raise InputError("\n".join(dict.fromkeys(errors)))
