"""Removing what the collection installed and wrote. The records go last, so that a stopped run can be finished."""

from __future__ import annotations

import fnmatch
from dataclasses import replace

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import Data, InputError, listed
from ....module_utils._gpufabric.fabric import nccl_model
from ....module_utils._gpufabric.fabric.nccl_conf import ExistingConf
from ....module_utils._gpufabric.findings import NoSafePlanError
from ....module_utils._gpufabric.jobs.files import JobFiles, mode_of, withdraw_others
from ....module_utils._gpufabric.lookups import exact_text, is_our_file, text_of
from ....module_utils._gpufabric.settings.variables import ADDRESS_SOURCES, Settings
from ....module_utils._gpufabric.state import amdgpu
from ....module_utils._gpufabric.state.stack import has_driver
from ..install import dnf_locks, initramfs, ownership, package_record, removal, requirements
from ..install.record import DRIVER, OFED, PARTS, Part
from ..work.host import Host
from ..work.items import Command, Delete
from ..work.step import Step
from . import container_toolkit, fabric_network, host_tuning, ibgda, nccl

# Each of these has a way of its own to go.
_UNDONE_APART = (
    managed_files.GRUB_DEFAULTS.path,
    paths.IBGDA,
    *fabric_network.OWNED,
    *paths.FOR_JOBS,
    *paths.RUNTIME_CONFS,
)
# Keys have no room for our marker.
_KEYS = (paths.APT_KEY.format("*"), paths.DNF_KEY.format("*"))
_DRIVER_SERVICES = ("nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex")


def files_to_read(_settings: Settings) -> list[str]:
    return [paths.PACKAGES_BEFORE]


def check(step: Step) -> None:
    """Collect every error that would stop a later step, and the notes on what those steps will keep."""
    for part in (container_toolkit.plan_removal, plan_rails, plan_passthrough, plan_stack):
        trial = Step(step.host)
        with trial.collecting_errors():
            part(trial)
        step.errors += trial.errors
        step.notes += trial.notes


def plan_rails(step: Step) -> None:
    host = step.host
    has_addresses = paths.NETWORK_RECORD in host.facts["files"]
    unset: Data = {**dict.fromkeys(ADDRESS_SOURCES), "fabric_network_rails": () if has_addresses else None}
    step.host = replace(host, settings=replace(host.settings, rdma_rail_names=False, **unset))
    fabric_network.plan(step)
    if not has_addresses:
        step.items = [item for item in step.items if not isinstance(item, Delete)]
        step.delete_others(fabric_network.OWNED)
    step.reboot = step.next_step = ""
    step.disruptive = bool(step.items)


def plan_passthrough(step: Step) -> None:
    host_tuning.remove_passthrough(step)
    ibgda.remove(step)
    step.disruptive = bool(step.items)


def plan_stack(step: Step) -> None:
    host, facts = step.host, step.host.facts
    own = {part: ownership.own_packages(step, part) for part in PARTS}
    leaving = [part for part, names in own.items() if ownership.is_whole_part(part, names)]
    # The packages are resolved first, as they decide which services stop, and are removed last.
    packages = Step(host)
    removed = _remove_packages(packages, own, leaving)
    if OFED in leaving and any(map(OFED.has_package, removed)):
        requirements.before_removing_rdma(step)
    _disable_services(step, leaving, removed)
    _restore_conf(step, host.settings.nccl_conf_path, facts.get("nccl_backup"))
    if host.settings.nccl_conf_path != paths.RCCL_CONF:
        _restore_conf(step, paths.RCCL_CONF, facts.get("rccl_backup"))
    _withdraw_job_files(step)
    _delete_files(step, leaving)
    step.items += packages.items
    step.notes += packages.notes
    # Their record stays until the initramfs is without their modules.
    if (removed or paths.PACKAGE_RECORD in facts["files"]) and leaving and facts["kernel"]["initramfs"]:
        step.add(Command("initramfs", "remove the modules from each initramfs", initramfs.rebuild_all(facts)))
    step.delete_record(paths.PACKAGE_RECORD)
    step.disruptive = bool(step.items)
    if (leaving or ownership.was_installed(host)) and (modules := _loaded_with_no_file(host)):
        step.reboot = f"the removed {listed(modules)} still run"


def plan_records(step: Step) -> None:
    """Delete the records. That of a drain stays, so that the next `site` puts the host back in service."""
    host = step.host
    for path in fnmatch.filter(host.facts["files"], f"{paths.STATE}/*"):
        if path not in (paths.DRAIN_RECORD, paths.PACKAGE_RECORD):
            step.delete_record(path)
    if step.items and (modules := _loaded_with_no_file(host)):
        step.notes.append(f"The modules {listed(modules)} stay loaded until the host reboots.")


def _loaded_with_no_file(host: Host) -> list[str]:
    modules = host.facts["modules"]
    gone = modules["loaded"].keys() - modules["installed"].keys()
    watched = {"mlx_compat", "nvidia", *(["amdgpu"] if amdgpu.runs_amds_build(host.facts) else [])}
    return sorted(gone & watched) if host.runs_target_kernel else []


def _disable_services(step: Step, leaving: list[Part], removed: list[str]) -> None:
    facts = step.host.facts
    stopped = "stopped" if facts["os"]["systemd"] else None
    for name in facts["services"]:
        is_our_unit = any(is_our_file(facts, f"/etc/systemd/system/{name}{end}") for end in (".service", ""))
        loses_package = name in _DRIVER_SERVICES and any(package.startswith(name) for package in removed)
        if is_our_unit or loses_package or (name == "nvidia-persistenced" and DRIVER in leaving):
            step.service(name, enabled=False, state=stopped)
    if OFED in leaving:
        step.service("openibd", enabled=False)  # stopping it would drop a connection that runs over it


def _restore_conf(step: Step, path: str, backup: str | None) -> None:
    """Remove the managed block from nccl.conf.

    The operator's lines stay as they are now, and the keys that the collection replaced come back.
    """
    facts = step.host.facts
    if not is_our_file(facts, path):
        return
    if exact_text(facts, path) is None or (backup and facts["files"][backup].get("text") is None):
        raise InputError(f"{path} or its copy is not UTF-8 or cannot be read, so lines would be lost. Convert it.")
    present = ExistingConf(text_of(facts, path))
    own_lines = present.kept_lines(set())
    earlier = ExistingConf(text_of(facts, backup) if backup else "")
    # Those of its lines that the collection's block took the place of.
    in_block = nccl_model.parse_conf(present.text).keys() - nccl_model.parse_conf("\n".join(own_lines)).keys()
    carried_over = earlier.kept_lines(set(in_block))
    if backup and list(filter(None, own_lines)) == list(filter(None, carried_over)):
        step.add(
            Command("restore_nccl_conf", f"restore the earlier {path}", ["cp", backup, path], backup, replaces=path)
        )
    else:
        set_again = nccl_model.parse_conf("\n".join(own_lines))
        replaced = [line for line in earlier.lines if line and line not in carried_over]
        lines = [line for line in replaced if line.partition("=")[0] not in set_again] + own_lines
        if any(lines) or facts["files"][path].get("is_link"):
            step.write(path, "".join(f"{line}\n" for line in lines), mode=mode_of(facts, path))
        else:
            step.add(Delete(path, reload_systemd=False))
    if backup:
        step.add(Delete(backup, reload_systemd=False))


def _withdraw_job_files(step: Step) -> None:
    files = JobFiles()
    try:
        withdraw_others(files, step.host.facts)
    except NoSafePlanError as error:
        raise InputError(str(error)) from error
    nccl.want(step, files)


def _delete_files(step: Step, leaving: list[Part]) -> None:
    host, facts = step.host, step.host.facts
    dnf_locks.remove(step, dnf_locks.KERNEL, dnf_locks.DRIVER, dnf_locks.AMD_DRIVER, dnf_locks.TOOLKIT)
    needs_no_stream = DRIVER in leaving or (paths.DRIVER_RECORD in facts["files"] and not has_driver(facts))
    for path in facts["files"]:
        if _matches(path, _KEYS) or (path == paths.DNF_STREAM and needs_no_stream):
            step.add(Delete(path, reload_systemd=False))
        elif path not in (paths.DNF_LOCKS, host.settings.nccl_conf_path) and not _matches(path, _UNDONE_APART):
            step.delete(path)


def _remove_packages(step: Step, own: dict[Part, list[str]], leaving: list[Part]) -> list[str]:
    """Return the names of those that are removed."""
    host = step.host
    by_work, before = package_record.recorded(host), set(package_record.before_first_install(host))
    before -= {name for part in leaving for name in ownership.recorded_too_late(host, part)}
    of_stack = ("build_tools", *(part.work for part in PARTS))
    tools = [name for work, names in by_work.items() if work not in of_stack for name in names]
    tools += [name for part in leaving for name in ownership.added_by_unfinished_install(host, part)]
    optional = {*tools, *removal.build_tools(step, leaving)} - before
    modules = {name for part in leaving for name in ownership.kernel_module_packages(host, part)} - before
    required = [*(name for names in own.values() for name in names), *modules]
    removed = removal.remove_packages(step, required, optional, before)
    if OFED in leaving:
        removal.restore_packages(step, ownership.replaced_by_doca(host, before))
    return removed


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
