"""Whether RCCL, the other libraries and the container runtimes get the plan too."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .. import paths
from ..common import listed
from ..fabric.job import job_settings
from ..fabric.judge import REWRITE
from ..fabric.nccl_model import Environment
from ..fabric.plan import FabricPlan, make_plan
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..jobs.containers import has_cri_o
from ..jobs.files import JobFiles, job_files
from ..jobs.libraries import LIBRARIES, Library
from ..jobs.library_files import environment_of, parse_environment, parse_ucx_conf
from ..lookups import is_our_file, text_of
from ..settings.nccl_keys import TOPO_FILE
from .conf import check_conf

_RENEW = f"Run {SITE}."


def check_job_files(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    if any(item.id == "nccl_conf_foreign" for item in plan.blockers):
        # Whose file it is says nothing of the others, so they are compared with the plan that adopting it would give.
        plan = make_plan(facts, replace(plan.settings, nccl_adopt=True))
    files = job_files(facts, plan)
    yield from (item for item in files.blockers if item.id != "nccl_conf_foreign")
    if files.rccl:
        yield from check_conf(files.rccl, job_settings(facts, files.rccl))
    if any(item.id == "nccl_conf_foreign" for item in files.blockers):
        files = job_files(facts, replace(plan, settings=replace(plan.settings, nccl_adopt=True)))
    if files.blockers or plan.conf is None:
        return
    yield from _check_topology(facts, plan)
    for name in dict.fromkeys(plan.settings.rdma_libraries if plan.rails else ()):
        yield from _check_library(name, facts, plan)
    yield from files.notes
    yield from _check_containers(facts, plan, files)


def _check_topology(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    if plan.topology_xml is None:
        return
    if job_settings(facts, plan).environment.get(TOPO_FILE) != paths.TOPOLOGY:
        message = f"NCCL does not get {TOPO_FILE}={paths.TOPOLOGY} from the file."
        yield finding("nccl_conf_drift", plan.settings.nccl_conf_path, message, REWRITE)
    if text_of(facts, paths.TOPOLOGY) != plan.topology_xml:
        yield finding("nccl_conf_drift", paths.TOPOLOGY, "It does not hold nccl_topology_pairs.", _RENEW)


def _check_library(name: str, facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    library = LIBRARIES[name]
    environments = {
        path: parse_environment(text_of(facts, path)) for path in (paths.LIBRARY_ENVIRONMENT, paths.LIBRARY_PROFILE)
    }
    if name == "ucx":
        needed = environment_of({name: library.keys(plan, facts)})
        in_files = {**parse_ucx_conf(text_of(facts, paths.UCX_CONF)), **needed}
        faults = {path: _lacking(needed, keys) for path, keys in environments.items()}
        faults[paths.UCX_CONF] = library.faults(in_files, plan, facts)
    else:
        in_files = environments[paths.LIBRARY_PROFILE]
        faults = {path: library.faults(keys, plan, facts) for path, keys in environments.items()}
    for path, found in faults.items():
        if found:
            yield finding("library_drift", path, f"For {library.title}, {listed(found)}.", _RENEW)
    if not any(faults.values()):
        yield from _check_overrides(library, in_files, facts, plan)


def _lacking(wanted: Environment, keys: Environment) -> list[str]:
    return [f"{key} is not {value}" for key, value in wanted.items() if keys.get(key) != value]


def _check_overrides(library: Library, in_files: Environment, facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    last = {variable["key"]: variable for variable in facts.get("library_environment", [])}
    for key, variable in last.items():
        is_known = not set("$`") & set(variable["value"])
        if is_known and (found := library.faults({**in_files, key: variable["value"]}, plan, facts)):
            message = f"It sets {key}, so that for {library.title}, {listed(found)}."
            yield finding("library_drift", variable["path"], message, f"Remove {key} from {variable['path']}.")


def _check_containers(facts: Facts, plan: FabricPlan, files: JobFiles) -> Iterator[Finding]:
    for runtime, own in files.by_runtime.items():
        if stale := [path for path in own if text_of(facts, path) != files.write[path]]:
            message = f"Its containers do not get the present plan, as {listed(stale)} is missing or out of date."
            yield finding("container_drift", runtime, message, _RENEW)
    if has_cri_o(facts) and is_our_file(facts, paths.PODMAN_MOUNTS):
        message = f"CRI-O reads the managed block in {paths.PODMAN_MOUNTS}, so pods get the host's GID keys."
        yield finding("container_drift", "cri-o", message, _RENEW)
    needed = paths.RCCL_CONF if files.rccl else paths.NCCL_CONF
    # Beside CRI-O, podman cannot be given the file.
    passed_over = {"cri-o", "containerd", *(["podman"] if has_cri_o(facts) else []), *plan.settings.rdma_containers}
    for runtime, installed in facts.get("container_runtimes", {}).items():
        if runtime not in passed_over and needed not in installed["mounts"]:
            message = f"This runtime is installed, and its containers do not see {needed} unless each job mounts it."
            yield finding(
                "container_unconfigured", runtime, message, f"Add {runtime} to rdma_containers, and run {SITE}."
            )
