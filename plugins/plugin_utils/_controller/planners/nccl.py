"""nccl.conf, the same plan for other libraries and for containers, and the record of the host's rails."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric import nccl_model
from ....module_utils._gpufabric.fabric.judge import keys_that_force_tcp
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.findings import LINK_FAULTS, explain
from ....module_utils._gpufabric.jobs.files import JobFiles, job_files, mode_of, unwritable
from ....module_utils._gpufabric.settings.variables import Settings
from ....module_utils._gpufabric.state import devices
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..work.host import Host
from ..work.items import Delete
from ..work.step import Step
from . import host_command


def plan(step: Step) -> None:
    host, settings = step.host, step.host.settings
    if host_command.is_installed(host) and settings.host_command_install is not False:
        step.next_step = "command_update"  # with older settings, the command's boot unit would undo this step
    if _is_left_to_first_boot(host):
        step.notes.append(f"An image gets its {settings.nccl_conf_path} when it boots.")
        return
    fabric = make_plan(host.facts, settings)
    if fabric.blockers and _can_wait(host, fabric):
        step.notes.append(explain(fabric.blockers))
    elif fabric.blockers:
        step.errors.append(explain(fabric.blockers))
    files = job_files(host.facts, fabric)
    if files.blockers:
        step.errors.append(explain(files.blockers))
    if files.notes:
        step.notes.append(explain(files.notes))
    want(step, files)


def want(step: Step, files: JobFiles) -> None:
    for path, content in files.write.items():
        step.write(path, content, mode=mode_of(step.host.facts, path), backup=path in files.backups)
    for path in files.delete:
        step.add(Delete(path, reload_systemd=False))


def preflight(step: Step) -> None:
    """Add the errors that `plan` will find in the files. Ports and links may yet change, so they are not judged."""
    facts, settings = step.host.facts, step.host.settings
    if _is_left_to_first_boot(step.host):
        return
    for path in dict.fromkeys([settings.nccl_conf_path, *([paths.RCCL_CONF] if devices.has_amd_gpus(facts) else [])]):
        with step.collecting_errors():
            _check_existing_file(step, replace(settings, nccl_conf_path=path))
    if causes := unwritable(facts, settings):
        step.errors.append(explain(causes))
    gpus = {gpu["pci"] for gpu in facts["gpus"]}
    unknown = [gpu for pair in settings.nccl_topology_pairs for gpu in pair["gpu"] if gpu not in gpus]
    if unknown and not settings.rdma_image:
        step.errors.append(f"nccl_topology_pairs names {listed(unknown)}, but the GPUs are at {listed(sorted(gpus))}.")


def _check_existing_file(step: Step, settings: Settings) -> None:
    host, path = step.host, settings.nccl_conf_path
    fabric = make_plan(host.facts, settings)
    if fabric.existing is None or fabric.conf is not None:
        return
    about_the_file = [blocker for blocker in fabric.blockers if blocker.subject == path]
    if about_the_file:
        raise InputError(explain(about_the_file))
    kept = nccl_model.parse_conf("\n".join(fabric.existing.kept_lines(set(settings.nccl_settings))))
    if keys := keys_that_force_tcp(kept, settings):
        step.errors.append(f"{path} makes NCCL use TCP because of {listed(keys)}. Remove that from the file.")
    has_foreign_keys = not fabric.existing.is_ours and fabric.existing.fabric_keys()
    if has_foreign_keys and not settings.nccl_adopt and _stack_is_to_come(host):
        step.errors.append(
            f"nccl_conf_foreign ({path}): This collection did not write this file, and its HCA or GID keys cannot be"
            " judged until the stack is installed. Set nccl_adopt=true to let them be replaced. The file is backed up"
            " and its other keys are kept."
        )


def would_stop(host: Host, fabric: FabricPlan) -> bool:
    """Return whether these blockers would still be there once the steps before this one are done."""
    settings, cured = host.settings, set()
    has_nics = devices.nvidia_nics(host.facts) or devices.other_vendors_nics(host.facts)
    if has_nics and _stack_is_to_come(host):
        cured.add("no_rdma_device")
    if settings.fabric_network_url and not host.fetch:
        cured.add("gid_missing")
    return not _is_left_to_first_boot(host) and any(blocker.id not in cured for blocker in fabric.blockers)


def _is_left_to_first_boot(host: Host) -> bool:
    return host.settings.rdma_image and host.settings.rdma_nic_model == "auto"


def _stack_is_to_come(host: Host) -> bool:
    return host.earlier_steps_pending or "ofed" in stale_modules(host.facts)


def _can_wait(host: Host, fabric: FabricPlan) -> bool:
    """Return whether the file may stay unwritten for now. Verification still reports the causes."""
    causes = {blocker.id for blocker in fabric.blockers}
    if _stack_is_to_come(host) and causes <= {"no_rdma_device", *LINK_FAULTS}:
        return True
    return host.settings.rdma_bringup and causes <= LINK_FAULTS
