"""The part of the nvidia_driver role that also serves someone else's driver: the module's options, and IMEX."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.lookups import is_our_file, started_before
from ....module_utils._gpufabric.state import devices, imex
from ....module_utils._gpufabric.state.reboot import reboot_causes
from ..work.items import name_of
from ..work.step import Step

_CHANNEL = {"NVreg_CreateImexChannel0": "1"}


def write_files(step: Step, *, installs_imex: bool) -> None:
    facts, settings = step.host.facts, step.host.settings
    nodes, has_domain = settings.nvidia_driver_imex_nodes, _has_domain(step)
    if has_domain and not (installs_imex or imex.SERVICE in facts["services"]):
        raise InputError(
            "The variables give this host an NVLink domain, but IMEX is not installed, and the driver is not this"
            " collection's. Install nvidia-imex at the driver's version."
        )
    if has_domain and nodes:
        step.write(paths.IMEX_NODES, "".join(f"{node}\n" for node in nodes))
    options = {**(_CHANNEL if has_domain else {}), **settings.nvidia_driver_options}
    # Without options the file stays, empty, so that its date has the initramfs rebuilt without them.
    if options or is_our_file(facts, paths.DRIVER_OPTIONS):
        installed = facts["modules"]["installed"].get("nvidia")
        modules = dict.fromkeys(
            ["nvidia", *([installed["modprobe_name"]] if installed else [])]
        )  # Debian's has two names
        step.want(managed_files.DRIVER_OPTIONS, {"modules": list(modules), "options": options})


def run_imex(step: Step, *, is_managed: bool) -> None:
    """Plan the state of IMEX's service.

    IMEX cannot start without a node list. An image gets its list later.
    """
    host, facts = step.host, step.host.facts
    has_domain = _has_domain(step)
    if not (has_domain or (is_managed and (host.settings.rdma_image or imex.has_node_list(facts)))):
        return
    can_start = has_domain and host.runs_target_kernel and facts["os"]["systemd"] and not reboot_causes(facts)
    is_stale = paths.IMEX_NODES in map(name_of, step.items) or started_before(facts, imex.SERVICE, paths.IMEX_NODES)
    restarts = (
        can_start and is_stale and imex.SERVICE in facts["services"] and facts["services"][imex.SERVICE]["active"]
    )
    step.service(imex.SERVICE, state="restarted" if restarts else "started" if can_start else None)
    step.disruptive |= restarts  # it takes the other hosts' memory from running jobs


def _has_domain(step: Step) -> bool:
    """Return whether this host is in an NVLink domain.

    The variables may be set for a group that also has other GPUs.
    """
    settings = step.host.settings
    is_asked_for = bool(settings.nvidia_driver_imex_group or settings.nvidia_driver_imex_nodes)
    return is_asked_for and (settings.rdma_image or devices.has_imex(step.host.facts))
