"""Taking away what we installed and wrote. The records go last, so that a run that was stopped can be finished."""

from __future__ import annotations

import fnmatch
from dataclasses import replace

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric import nccl_model
from ....module_utils._gpufabric.fabric.nccl_conf import ExistingConf
from ....module_utils._gpufabric.facts import is_our_file, text_of
from ....module_utils._gpufabric.findings import NoSafePlanError
from ....module_utils._gpufabric.jobs.files import JobFiles, withdraw_others
from ....module_utils._gpufabric.settings.variables import Settings
from ..install import dkms, dnf_locks, initramfs, package_record, packages
from ..install.platform import package_manager
from ..install.record import install_record
from ..work.host import Host
from ..work.items import Command, Delete, Packages
from ..work.step import Step
from . import fabric_network, host_tuning, ibgda, nccl, nvidia_driver, ofed

# Each of these has a way of its own to go.
_UNDONE_APART = (paths.GRUB_DEFAULTS, paths.IBGDA, *fabric_network.OWNED, *paths.FOR_JOBS)
# Keys have no room for our marker.
_KEYS = (paths.APT_KEY.format("*"), paths.DNF_KEY.format("*"))
_DRIVER_SERVICES = ("nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex")
_DOCA_PACKAGES = ("doca-ofed", "doca-all", "doca-networking", "doca-roce", "doca-host-basic", "mlnx-of*")
_DOCA_TREES = ("mlnx-*", "iser", "isert", "srp", "knem", "xpmem", "kernel-mft*")


def files_to_read(_settings: Settings) -> list[str]:
    return [paths.PACKAGES_BEFORE]


def check(step: Step) -> None:
    """Every cause that would stop a later step, and what those will keep."""
    for part in (plan_rails, plan_passthrough, plan_stack):
        trial = Step(step.host)
        with trial.collecting_errors():
            part(trial)
        step.errors += trial.errors
        step.notes += trial.notes


def plan_rails(step: Step) -> None:
    host = step.host
    if paths.NETWORK_RECORD in host.facts["files"]:
        no_rails = replace(host.settings, fabric_network_rails=(), fabric_network_file=None, fabric_network_url=None)
        step.host = replace(host, settings=no_rails)
        fabric_network.plan(step)
    else:
        step.delete_others(fabric_network.OWNED)
    step.disruptive = bool(step.items)


def plan_passthrough(step: Step) -> None:
    host_tuning.remove_passthrough(step)
    ibgda.remove(step)
    step.disruptive = bool(step.items)


def plan_stack(step: Step) -> None:
    host, facts = step.host, step.host.facts
    _disable_services(step)
    _restore_conf(step, host.settings.nccl_conf_path, facts.get("nccl_backup"))
    if host.settings.nccl_conf_path != paths.RCCL_CONF:
        _restore_conf(step, paths.RCCL_CONF, facts.get("rccl_backup"))
    _withdraw_job_files(step)
    _delete_files(step)
    removes = _remove_packages(step)
    # Their record stays until the initramfs is without their modules.
    had_modules = _has_our_doca(host) or _has_our_driver(host)
    if (removes or paths.PACKAGE_RECORD in facts["files"]) and had_modules and facts["kernel"]["initramfs"]:
        step.add(Command("initramfs", "take the modules out of each initramfs", initramfs.rebuild_all(facts)))
    step.delete_record(paths.PACKAGE_RECORD)
    step.disruptive = bool(step.items)
    if had_modules and (modules := _loaded_with_no_file(host)):
        step.reboot = f"the removed {listed(modules)} still run"


def plan_records(step: Step) -> None:
    """That of a drain stays, as the host does: the next `site` puts it back in service."""
    host = step.host
    for path in fnmatch.filter(host.facts["files"], f"{paths.STATE}/*"):
        if path not in (paths.DRAIN_RECORD, paths.PACKAGE_RECORD):
            step.delete_record(path)
    if step.items and (modules := _loaded_with_no_file(host)):
        step.notes.append(f"The modules {listed(modules)} stay loaded until the host reboots.")


def _has_our_doca(host: Host) -> bool:
    return paths.OFED_RECORD in host.facts["files"] and ofed.installs_doca(host)


def _has_our_driver(host: Host) -> bool:
    return paths.DRIVER_RECORD in host.facts["files"] and nvidia_driver.source(host) != "existing"


def _loaded_with_no_file(host: Host) -> list[str]:
    modules = host.facts["modules"]
    gone = modules["loaded"].keys() - modules["installed"].keys()
    return sorted(gone & {"mlx_compat", "nvidia"}) if host.runs_target_kernel else []


def _disable_services(step: Step) -> None:
    host, facts = step.host, step.host.facts
    stopped = "stopped" if facts["os"]["systemd"] else None
    for name in facts["services"]:
        is_our_unit = any(is_our_file(facts, f"/etc/systemd/system/{name}{end}") for end in (".service", ""))
        if is_our_unit or (name in _DRIVER_SERVICES and _has_our_driver(host)):
            step.service(name, enabled=False, state=stopped)
    if _has_our_doca(host):
        step.service("openibd", enabled=False)  # stopping it would drop a connection that runs over it


def _restore_conf(step: Step, path: str, backup: str | None) -> None:
    """The file that ours replaced comes back, and lines that the operator has added or changed since are kept."""
    facts = step.host.facts
    if not is_our_file(facts, path):
        return
    if backup and facts["files"][backup].get("text") is None:
        raise InputError(f"{backup} cannot be read, so it cannot be restored. Run as root.")
    earlier = ExistingConf(text_of(facts, backup)).lines if backup else []
    added = [line for line in ExistingConf(text_of(facts, path)).kept_lines(set()) if line not in earlier]
    if any(added):
        changed = nccl_model.parse_conf("\n".join(added))
        lines = [line for line in earlier if line.partition("=")[0] not in changed] + added
        step.write(path, "\n".join(lines) + "\n")
    elif backup:
        step.add(Command("restore_nccl_conf", "restore the file that ours replaced", ["cp", backup, path], backup))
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


def _delete_files(step: Step) -> None:
    host, facts = step.host, step.host.facts
    blocks = [block for block in (dnf_locks.KERNEL, dnf_locks.DRIVER) if dnf_locks.has(facts, block)]
    if blocks:
        step.write(paths.DNF_LOCKS, "".join(f"{line}\n" for line in dnf_locks.lines_without(facts, *blocks)))
    for path in facts["files"]:
        if _matches(path, _KEYS) or (path == paths.DNF_STREAM and _has_our_driver(host)):
            step.add(Delete(path, reload_systemd=False))
        elif path not in (paths.DNF_LOCKS, host.settings.nccl_conf_path) and not _matches(path, _UNDONE_APART):
            step.delete(path)


def _remove_packages(step: Step) -> bool:
    """Returns whether there are any."""
    host = step.host
    names, tools = _our_packages(host)
    if host.resolve_removal is None or not (names or tools):
        return False
    manager = package_manager(host.facts)
    before = package_record.before_first_install(host)
    outcome = host.resolve_removal({"manager": manager, "names": names, "unless_needed": tools, "spared": before})
    if outcome["error"]:
        raise InputError(f"The packages cannot be removed. {outcome['error']} Settle that, and run again.")
    if outcome["dependents"] and "removals" not in host.settings.rdma_preflight_ignore:
        raise InputError(
            f"Removing OFED and the driver would take {listed(outcome['dependents'])} along. Remove that yourself, or"
            " add removals to rdma_preflight_ignore."
        )
    if outcome["kept"]:
        step.notes.append(f"Other software needs {listed(outcome['kept'])}, which is kept.")
    if outcome["removed"]:
        # A run that is stopped halfway could no longer tell our dependencies from anyone else's.
        record = package_record.with_names(host, "remove", outcome["removed"])
        step.add(Packages("remove", manager, "absent", outcome["removed"], purge=True, record=record))
    return bool(outcome["removed"])


def _our_packages(host: Host) -> tuple[list[str], list[str]]:
    """The names of the stack's packages, and of the tools that came for it. Release 0.1.1 recorded no tools."""
    by_work, on_disk = package_record.recorded(host), packages.on_disk(host.facts)
    profile = host.settings.doca_ofed_package.partition("=")[0]
    names = []
    if _has_our_doca(host):
        names += [
            *by_work.get("doca", []),
            *(name for name in on_disk if name == profile or _matches(name, _DOCA_PACKAGES)),
        ]
    if _has_our_driver(host):
        names += [*by_work.get("driver", []), *install_record(host, paths.DRIVER_RECORD).get("members", []), "nvlsm"]
    left_alone = ["doca", "driver"]
    if _has_other_dkms_trees(host):
        left_alone.append("build_tools")
    tools = [name for work, recorded in by_work.items() if work not in left_alone for name in recorded]
    return sorted(set(names)), sorted(set(tools) - set(names))


def _has_other_dkms_trees(host: Host) -> bool:
    """No package need say that they want DKMS, the compiler and the headers."""
    driver = dkms.driver_tree(host.facts) if _has_our_driver(host) else None
    ours = (*(_DOCA_TREES if _has_our_doca(host) else ()), *([driver["name"]] if driver else []))
    return any(not _matches(tree["name"], ours) for tree in host.facts["dkms"])


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
