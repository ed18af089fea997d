"""The `gpufabric` command, its settings, and the unit that runs it at boot."""

from __future__ import annotations

from .. import paths
from ..command.archive import archive
from ..common import to_document
from ..settings import FABRIC_VARIABLES, as_typed
from .step import Host, Step

_SERVICE = "gpufabric-nccl"
_UNIT = paths.UNIT.format("nccl")
# What each of the driver's services needs in order to start without failing.
_NEEDS = {"nvidia-persistenced": "nvidia-gpu", "nvidia-fabricmanager": "nvswitch", "nvidia-imex": "imex"}
# Not cloud-final: it can come after multi-user.target, and slurmd before, which would make a cycle.
_AFTER = (
    *("network-online.target", "openibd.service", "rdma-hw.target", "systemd-modules-load.service"),
    *("cloud-init.service", "cloud-init-network.service", "cloud-config.service"),
)


def is_installed(host: Host) -> bool:
    return bool(host.facts["files"].get(paths.COMMAND, {}).get("ours"))


def plan_on_request(step: Step) -> None:
    """As `site` has it: unasked, only an image gets the command."""
    host = step.host
    if host.settings.host_command_install is not None or host.settings.rdma_image or is_installed(host):
        plan(step)


def plan(step: Step) -> None:
    settings, files = step.host.settings, step.host.facts["files"]
    wanted = settings.host_command_install is not False
    at_boot = wanted and settings.host_command_at_boot
    if not at_boot:
        step.service(_SERVICE, enabled=False)
        step.delete(_UNIT)
    if wanted:
        write_command(step)
    for service, hardware in _NEEDS.items():
        path = paths.UNIT_CONDITION.format(service)
        if not wanted:
            step.delete(path)
        elif path in files or (settings.rdma_image and service in step.host.facts["services"]):
            step.configure(path, "[Service]", f"ExecCondition={paths.COMMAND} has {hardware}")
    if not wanted:
        step.delete(paths.COMMAND)
        step.delete(paths.SETTINGS)
    if at_boot:
        _boot_unit(step)


def write_command(step: Step) -> None:
    """The code and the settings that make the command write the same bytes as this run."""
    variables = as_typed(step.host.settings, [*FABRIC_VARIABLES, "rdma_link_timeout"])
    step.write(paths.SETTINGS, to_document({"comment": f"{paths.MARKER}.", "variables": variables}))
    step.write_program(paths.COMMAND, archive())


def _boot_unit(step: Step) -> None:
    step.configure(
        _UNIT,
        *("[Unit]", "Description=Write nccl.conf from this host's hardware", "Wants=network-online.target"),
        *(f"After={' '.join(_AFTER)}", "Before=slurmd.service kubelet.service"),
        *("[Service]", "Type=oneshot", "RemainAfterExit=yes", f"ExecStart={paths.COMMAND} apply"),
        f"TimeoutStartSec={step.host.settings.rdma_link_timeout + 120}",
        *("[Install]", "WantedBy=multi-user.target"),
    )
    step.service(_SERVICE)
