"""NVIDIA's container toolkit, and the settings of Docker and containerd that jobs need."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, version_of
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.findings import NoSafePlanError
from ....module_utils._gpufabric.jobs.files import mode_of
from ....module_utils._gpufabric.jobs.shared_file import read_shared_file
from ....module_utils._gpufabric.lookups import exact_text, is_our_file, started_before
from ....module_utils._gpufabric.state import devices
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..install import toolkit
from ..runtimes import containerd, docker
from ..work.items import Command, Delete
from ..work.step import Step

_REFRESH = "nvidia-cdi-refresh"
# The first releases that read CDI 0.7.0, which the toolkit writes unless it has this flag.
_READS_NEW_CDI = {"podman": (5, 1), "docker": (26, 1), "containerd": (1, 7, 16)}
_OLD_CDI = "NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes"


class _RuntimeRecord(TypedDict, total=False):
    keys: list[str]  # of daemon.json, those that the collection added
    is_new: bool  # whether the collection made the file
    changes: int  # a change of the file changes the record too, whose date then tells if a restart is due


def plan(step: Step) -> None:
    host, settings = step.host, step.host.settings
    if settings.container_toolkit_install and devices.has_only_other_gpus(host.facts):
        step.notes.append("These GPUs are not NVIDIA's, so its container toolkit is not installed.")
    has_toolkit = settings.container_toolkit_install and not devices.has_only_other_gpus(host.facts)
    if has_toolkit:
        with step.collecting_errors():
            toolkit.install(step)
    # The runtime stays while the toolkit does.
    configure_runtimes(step, with_nvidia=has_toolkit or None, with_rails="docker" in settings.rdma_containers)
    if has_toolkit and not any(name not in host.facts["packages"] for name in toolkit.NAMES):
        with step.collecting_errors():
            _list_gpus(step)


def configure_runtimes(step: Step, *, with_nvidia: bool | None, with_rails: bool) -> None:
    """Plan the collection's keys in Docker's and containerd's files.

    With `with_nvidia` None, NVIDIA's runtime is left as it is.
    """
    installed = step.host.facts.get("container_runtimes", {})
    for name, configure in (("docker", _docker), ("containerd", _containerd)):
        has_record = paths.RUNTIME_RECORDS[name] in step.host.facts["files"]
        if has_record or (name in installed and (with_nvidia or (with_rails and name == "docker"))):
            try:
                is_changed = configure(step, with_nvidia, with_rails)
            except (InputError, NoSafePlanError) as error:
                step.errors.append(f"{error} It is left as it is. Correct it, and run again.")
                continue
            _restart(step, name, is_changed)


def _docker(step: Step, with_nvidia: bool | None, with_rails: bool) -> bool:
    facts, path = step.host.facts, paths.DOCKER_CONF
    record, text = _record(step, "docker"), _text(facts, path)
    added = record.get("keys", [])
    has_runtime = docker.NVIDIA_RUNTIME in added if with_nvidia is None else with_nvidia
    wanted = {docker.NVIDIA_RUNTIME: has_runtime, docker.CDI: has_runtime or with_rails, docker.MEMLOCK: with_rails}
    runtime = facts.get("container_runtimes", {}).get("docker")
    new, ours = docker.with_keys(
        text, list(filter(wanted.get, wanted)), added, runtime.get("flags", ()) if runtime else ()
    )
    if new == text:
        return False
    is_new = record.get("is_new", False) or path not in facts["files"]
    _write_record(step, "docker", {**record, "keys": sorted({*added, *ours}), "is_new": is_new})
    _write(step, path, None if is_new and new == "{}\n" else new)
    return True


def _containerd(step: Step, with_nvidia: bool | None, _with_rails: bool) -> bool:
    facts, path = step.host.facts, paths.CONTAINERD_CONF
    if with_nvidia is None:
        return False
    text, existing = _text(facts, path), read_shared_file(facts, path)
    lines = containerd.nvidia_tables(existing.rest) if with_nvidia else []
    new = existing.with_block(lines) if lines else existing.without_block()
    if new == text or (not lines and not is_our_file(facts, path)):
        return False
    _write_record(step, "containerd", _record(step, "containerd"))
    _write(step, path, new)
    return True


def _text(facts: Facts, path: str) -> str:
    text = exact_text(facts, path)
    if text is None:
        raise InputError(f"{path} cannot be read as UTF-8 text.")
    return text


def _record(step: Step, runtime: str) -> _RuntimeRecord:
    return step.host.stored(
        paths.RUNTIME_RECORDS[runtime], _RuntimeRecord, "Delete it; the keys that it lists then stay."
    )


def _write_record(step: Step, runtime: str, record: _RuntimeRecord) -> None:
    step.write(paths.RUNTIME_RECORDS[runtime], to_document({**record, "changes": record.get("changes", 0) + 1}))


def _write(step: Step, path: str, text: str | None) -> None:
    if text is None:
        step.add(Delete(path, reload_systemd=False))
    else:
        step.write(path, text, mode=mode_of(step.host.facts, path))


def _restart(step: Step, runtime: str, is_changed: bool) -> None:
    facts = step.host.facts
    is_running = runtime in facts["services"] and facts["services"][runtime]["active"]
    if is_running and (is_changed or started_before(facts, runtime, paths.RUNTIME_RECORDS[runtime])):
        argv = ["systemctl", "restart", runtime]
        step.add(
            Command("restart_runtime", f"have {runtime} read its settings", argv, subject=runtime), disruptive=True
        )


def _list_gpus(step: Step) -> None:
    """Start the unit that lists the GPUs for containers.

    The toolkit's own unit writes the GPUs' CDI file at each boot. No package may start it, so it is started here.
    """
    host, facts = step.host, step.host.facts
    runtimes = facts.get("container_runtimes", {})
    is_old = any(
        (0,) < version_of(runtimes[name].get("version", "")) < least
        for name, least in _READS_NEW_CDI.items()
        if name in runtimes
    )
    try:
        existing = read_shared_file(facts, paths.CDI_REFRESH_CONF)
    except NoSafePlanError as error:
        raise InputError(str(error)) from error
    count = len(step.items)
    if is_old and "\nNVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=" not in f"\n{existing.rest}":
        _write(step, paths.CDI_REFRESH_CONF, existing.with_block([_OLD_CDI]))
    elif is_our_file(facts, paths.CDI_REFRESH_CONF):
        _write(step, paths.CDI_REFRESH_CONF, existing.without_block())
    can_list = host.runs_target_kernel and "nvidia" in facts["modules"]["loaded"] and not stale_modules(facts)
    if (
        can_list
        and _REFRESH in facts["services"]
        and (len(step.items) > count or not facts["container_toolkit"]["has_cdi_spec"])
    ):
        step.add(Command("list_gpus", "write the GPUs' CDI file", ["systemctl", "restart", _REFRESH], subject=_REFRESH))


def plan_removal(step: Step) -> None:
    """Take the collection's keys out of the runtimes' files, while the toolkit that they name is still there."""
    configure_runtimes(step, with_nvidia=False, with_rails=False)
    if is_our_file(step.host.facts, paths.CDI_REFRESH_CONF):
        _write(step, paths.CDI_REFRESH_CONF, read_shared_file(step.host.facts, paths.CDI_REFRESH_CONF).without_block())
