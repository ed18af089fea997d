"""Every file that follows from a plan. The nccl role and `gpufabric apply` both write these, in this order."""

from __future__ import annotations

import fnmatch
import posixpath
from dataclasses import dataclass, field, replace

from .. import paths
from ..common import version_of
from ..documents import to_document
from ..fabric import nccl_model
from ..fabric.nccl_model import Environment
from ..fabric.plan import FabricPlan, make_plan
from ..facts import Facts
from ..findings import Finding, NoSafePlanError, finding
from ..lookups import is_our_file, public_text, text_of
from ..probe.replaced import read_replaced
from ..settings.nccl_keys import named_files
from ..settings.variables import Settings
from ..state.devices import has_amd_gpus
from . import cdi, containers, library_files
from .containers import Mount
from .libraries import LIBRARIES
from .shared_file import read_shared_file

_WHOLLY_OURS = (
    paths.TOPOLOGY,
    paths.LIBRARY_ENVIRONMENT,
    paths.LIBRARY_PROFILE,
    paths.ENROOT_MOUNTS,
    paths.ENROOT_ENVIRONMENT,
    paths.PODMAN_ENVIRONMENT,
    paths.PODMAN_MEMLOCK,
    paths.CDI_SPEC,
)
_ROCM_FINDS_GID_SINCE = (6, 3)
_NCCL_OF_OLDER_ROCM = (2, 18, 5)


@dataclass
class JobFiles:
    write: dict[str, str] = field(default_factory=dict)
    delete: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)  # those of `write` that replace someone else's file
    rccl: FabricPlan | None = None
    by_runtime: dict[str, list[str]] = field(default_factory=dict)  # the paths in `write` that configure each
    blockers: list[Finding] = field(default_factory=list)  # with any, `write` has only the plan's own files
    notes: list[Finding] = field(default_factory=list)


def job_files(facts: Facts, plan: FabricPlan) -> JobFiles:
    if plan.conf is None:
        return JobFiles()
    rccl = _rccl_plan(facts, plan)
    backups = [each.settings.nccl_conf_path for each in (plan, rccl) if each and each.replaces_foreign_file]
    replaced = _replaced_record(facts, [each.settings.nccl_conf_path for each in (plan, rccl) if each and each.conf])
    files = JobFiles({**replaced, **plan.files()}, backups=backups, rccl=rccl)
    try:
        if causes := unwritable(facts, plan.settings):
            raise NoSafePlanError(*causes)
        _add_rccl(files)
        environment = _add_libraries(files, facts, plan)
        _add_containers(files, facts, plan, environment)
        withdraw_others(files, facts)
    except NoSafePlanError as error:
        own = {path: text for path, text in plan.files().items() if not _is_foreign(facts, path)}
        return JobFiles({**replaced, **own}, backups=backups, rccl=rccl, blockers=error.causes)
    return files


def unwritable(facts: Facts, settings: Settings) -> list[Finding]:
    """Return the files that these settings ask for, and that could not be written without loss."""
    runtimes, libraries = settings.rdma_containers, settings.rdma_libraries
    is_wanted = {
        paths.TOPOLOGY: settings.nccl_topology_pairs,
        paths.LIBRARY_ENVIRONMENT: libraries,
        paths.LIBRARY_PROFILE: libraries,
        paths.UCX_CONF: "ucx" in libraries,
        paths.ENROOT_MOUNTS: "enroot" in runtimes,
        paths.ENROOT_ENVIRONMENT: "enroot" in runtimes and libraries,
        paths.PODMAN_MOUNTS: "podman" in runtimes,
        paths.PODMAN_ENVIRONMENT: "podman" in runtimes and libraries,
        paths.PODMAN_MEMLOCK: "podman" in runtimes,
        paths.CDI_SPEC: set(cdi.RUNTIMES) & set(runtimes),
        paths.APPTAINER_CONF: "apptainer" in runtimes,
    }
    causes = []
    for path in filter(is_wanted.get, is_wanted):
        if _is_foreign(facts, path):
            causes.append(
                finding(
                    "no_safe_plan",
                    path,
                    "This collection did not write this file, and would overwrite it.",
                    "Move the file away with `mv`.",
                )
            )
        elif path in paths.SHARED:
            try:
                read_shared_file(facts, path)
            except NoSafePlanError as error:
                causes += error.causes
    return causes


def withdraw_others(files: JobFiles, facts: Facts) -> None:
    """Remove what an earlier run wrote for libraries and containers, and `files` does not have."""
    for path in paths.SHARED:
        if path not in files.write and is_our_file(facts, path):
            rest = read_shared_file(facts, path).without_block()
            if rest is None and not facts["files"][path].get("is_link"):
                files.delete.append(path)
            else:
                files.write[path] = rest or ""
    ours = [path for path in _WHOLLY_OURS if is_our_file(facts, path)]
    ours += fnmatch.filter(facts["files"], paths.APPTAINER_COPY.format("*"))
    files.delete += [path for path in ours if path not in files.write]


def mode_of(facts: Facts, path: str) -> str:
    """Return the mode to write a file with.

    A file that may hold the operator's lines keeps its own.
    """
    is_wholly_ours = path in _WHOLLY_OURS or path.startswith((paths.STATE, paths.APPTAINER_COPY.format("")))
    file = None if is_wholly_ours else facts["files"].get(path)
    return (file["mode"] if file else None) or "0644"


def _replaced_record(facts: Facts, confs: list[str]) -> dict[str, str]:
    """Return the record of what these files were before the collection first wrote them, if it needs writing."""
    new = {
        path: facts["files"][path]["sha256"] if path in facts["files"] else None
        for path in confs
        if not is_our_file(facts, path)
    }
    recorded = read_replaced(text_of(facts, paths.REPLACED_RECORD))
    return {paths.REPLACED_RECORD: to_document({"files": {**recorded, **new}})} if new else {}


def _rccl_plan(facts: Facts, plan: FabricPlan) -> FabricPlan | None:
    if not has_amd_gpus(facts):
        return None
    oldest, rocm = plan.settings.nccl_min_version, facts.get("rocm_version")
    if rocm and version_of(rocm) < _ROCM_FINDS_GID_SINCE:
        oldest = min(oldest, _NCCL_OF_OLDER_ROCM)
    return make_plan(facts, replace(plan.settings, nccl_conf_path=paths.RCCL_CONF, nccl_min_version=oldest))


def _add_rccl(files: JobFiles) -> None:
    if files.rccl is None:
        return
    if files.rccl.conf is None:
        raise NoSafePlanError(*files.rccl.blockers)
    files.write[paths.RCCL_CONF] = files.rccl.conf


def _add_libraries(files: JobFiles, facts: Facts, plan: FabricPlan) -> Environment:
    """Return the variables that a job needs."""
    wanted = plan.settings.rdma_libraries if plan.rails else ()
    keys = {name: library.keys(plan, facts) for name, library in LIBRARIES.items() if name in wanted}
    if "ucx" in keys:
        files.write[paths.UCX_CONF] = library_files.ucx_conf(read_shared_file(facts, paths.UCX_CONF), keys["ucx"])
    environment = library_files.environment_of(keys)
    if environment:
        files.write.update(library_files.environment_files(environment))
    return environment


def _add_containers(files: JobFiles, facts: Facts, plan: FabricPlan, environment: Environment) -> None:
    mounts = [*_mounts(files, facts, plan), *_provider_mounts(facts)]
    for runtime in dict.fromkeys(plan.settings.rdma_containers):
        configuration = containers.configure(runtime, facts, mounts, environment)
        if runtime in cdi.RUNTIMES:
            present = [(mount.source, mount.target) for mount in mounts if mount.text is not None or mount.is_provider]
            if spec := cdi.cdi_spec(facts, plan.rails, present, environment):
                configuration.files[paths.CDI_SPEC] = spec
        files.write.update(configuration.files)
        files.by_runtime[runtime] = list(configuration.files)
        files.notes += configuration.notes


def _mounts(files: JobFiles, facts: Facts, plan: FabricPlan) -> list[Mount]:
    conf = plan.settings.nccl_conf_path
    sources = {paths.NCCL_CONF: conf} if conf != paths.RCCL_CONF else {}  # by target
    for path in (paths.RCCL_CONF, paths.UCX_CONF, paths.LIBRARY_ENVIRONMENT):
        if path in files.write:
            sources[path] = path
    login = {variable["key"]: variable["value"] for variable in facts["nccl_environment"]}
    texts = [files.write[path] for path in (conf, paths.RCCL_CONF) if path in files.write]
    for keys in (*map(nccl_model.parse_conf, texts), login):
        sources.update({path: path for path in named_files(keys)})
    return [
        Mount(source, target, files.write.get(source) or public_text(facts, source))
        for target, source in sources.items()
    ]


def _provider_mounts(facts: Facts) -> list[Mount]:
    """Return the mounts that give a container the host's provider for libibverbs.

    The library takes the place of the image's own. Its name has the version of libibverbs' ABI that it fits.
    """
    needs, mounts = facts.get("job_needs", {}), []
    for name, library in needs.get("vendor_providers", {}).items():
        targets = {f"{folder}/{posixpath.basename(library)}": library for folder in paths.PROVIDER_FOLDERS}
        if name in needs.get("providers", ()):
            targets[f"/etc/libibverbs.d/{name}.driver"] = f"/etc/libibverbs.d/{name}.driver"
        mounts += [Mount(source, target, None, is_provider=True) for target, source in targets.items()]
    return mounts


def _is_foreign(facts: Facts, path: str) -> bool:
    return path in _WHOLLY_OURS and path in facts["files"] and not is_our_file(facts, path)
