"""The `gpufabric` command, its settings, and the units that run it at boot and on a timer."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.jobs import cdi
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.settings.variables import FABRIC_VARIABLES, as_typed
from ..install.archive import archive
from ..work.host import Host
from ..work.step import Step

_SERVICE = "gpufabric-nccl"
_TIMER = "gpufabric-check.timer"
# What each of the driver's services needs in order to start without failing.
_NEEDS = {"nvidia-persistenced": "nvidia-gpu", "nvidia-fabricmanager": "nvswitch", "nvidia-imex": "imex"}
_NETWORK_VARIABLES = [
    f"fabric_network_{name}" for name in ("scheme", "host_number", "url", "fields", "layout", "routes", "mtu")
]


def is_installed(host: Host) -> bool:
    return is_our_file(host.facts, paths.COMMAND)


def plan_on_request(step: Step) -> None:
    """Plan the role within `site`, where only an image and a host with a CDI file get the command unasked."""
    host = step.host
    is_asked_for = host.settings.host_command_install is not None or host.settings.host_command_check_minutes
    if is_asked_for or _renews_cdi(host) or host.settings.rdma_image or is_installed(host):
        plan(step)


def _renews_cdi(host: Host) -> bool:
    """Return whether the CDI file must be written again at each boot.

    The numbers of the rails' device nodes can change at each boot.
    """
    return not set(cdi.RUNTIMES).isdisjoint(host.settings.rdma_containers)


def plan(step: Step) -> None:
    settings, files = step.host.settings, step.host.facts["files"]
    wanted = settings.host_command_install is not False
    at_boot = wanted and settings.host_command_at_boot
    if not at_boot:
        step.service(_SERVICE, enabled=False)
        step.delete(managed_files.NCCL_UNIT.path)
    minutes = settings.host_command_check_minutes if wanted else None
    if not minutes:
        step.service(_TIMER, enabled=False)
        step.delete(paths.CHECK_TIMER)
        step.delete(managed_files.CHECK_UNIT.path)
    if wanted:
        write_command(step)
    for service, hardware in _NEEDS.items():
        condition = managed_files.NEEDS_HARDWARE.named(service)
        if condition.path in files or (settings.rdma_image and service in step.host.facts["services"]):
            step.want(condition, {"hardware": hardware}, present=wanted)
    if not wanted:
        step.delete(paths.COMMAND)
        step.delete(paths.SETTINGS)
        step.delete(paths.NETWORK_SETTINGS)
    if at_boot:
        step.want(managed_files.NCCL_UNIT, {"link_timeout": settings.rdma_link_timeout, "cdi": _renews_cdi(step.host)})
        step.service(_SERVICE)
    if minutes:
        step.want(managed_files.CHECK_UNIT, {"textfile": settings.host_command_textfile})
        step.want(managed_files.CHECK_TIMER, {"minutes": minutes})
        step.service(_TIMER)


def write_command(step: Step) -> None:
    """Plan the code and the settings that make the command write the same bytes as this run."""
    settings = step.host.settings
    variables = as_typed(settings, [*FABRIC_VARIABLES, "rdma_link_timeout", "rdma_busy_ignore", "rdma_rail_names"])
    step.write(paths.SETTINGS, to_document({"comment": f"{paths.MARKER}.", "variables": variables}))
    # A host that site has configured needs none: its network backend sets the addresses at boot.
    is_for_boot = settings.rdma_image or paths.NETWORK_SETTINGS in step.host.facts["files"]
    if is_for_boot and (settings.fabric_network_scheme or settings.fabric_network_url):
        document = {"comment": f"{paths.MARKER}.", "variables": as_typed(settings, _NETWORK_VARIABLES)}
        step.write(paths.NETWORK_SETTINGS, to_document(document), mode="0600")
    else:
        step.delete(paths.NETWORK_SETTINGS)
    step.write_program(paths.COMMAND, archive())
