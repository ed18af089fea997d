"""The part of host_tuning that sets the driver's options for IBGDA."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.state import devices, ibgda
from ..install import initramfs
from ..work.items import Command
from ..work.step import Step


def plan(step: Step) -> None:
    if step.host.settings.rdma_ibgda:
        _add(step)
    else:
        remove(step)


def remove(step: Step) -> None:
    """Remove IBGDA's options.

    Emptied first and deleted last, so that a run that is stopped leaves the options in no initramfs.
    """
    facts = step.host.facts
    if not is_our_file(facts, paths.IBGDA):
        return
    step.want(managed_files.IBGDA, {"modules": [], "sets_registry": False})
    if facts["kernel"]["initramfs"]:
        step.add(Command("initramfs", "take IBGDA's options out of each initramfs", initramfs.rebuild_all(facts)))
    step.add(Command("remove_ibgda", "finish that", ["rm", paths.IBGDA]))


def _add(step: Step) -> None:
    facts = step.host.facts
    if devices.has_only_other_gpus(facts):
        raise InputError("rdma_ibgda is for NVIDIA's GPUs, and this host has none. Unset it for this host.")
    others = facts.get("driver_registry", {})
    for path, registry in others.items():
        if not ibgda.has_peer_mapping(registry):
            raise InputError(
                f"{path} sets NVreg_{ibgda.REGISTRY}, which rdma_ibgda needs too, and only one value may count. Add"
                f" {ibgda.PEER_MAPPING} to that file's value, after a semicolon."
            )
    installed = facts["modules"]["installed"].get("nvidia")
    # Debian's own driver is nvidia-current.
    modules = dict.fromkeys(["nvidia", *([installed["modprobe_name"]] if installed else [])])
    step.want(managed_files.IBGDA, {"modules": list(modules), "sets_registry": not others})
