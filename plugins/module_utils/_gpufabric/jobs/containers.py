"""Each container runtime's host-wide configuration, so that a job sees the host's files with no flag."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Callable, NamedTuple

from .. import paths
from ..common import listed
from ..fabric.nccl_model import Environment
from ..facts import Facts
from ..findings import SITE, Finding, NoSafePlanError, finding
from ..lookups import text_of
from .library_files import assignments, own_file
from .shared_file import read_shared_file


class Mount(NamedTuple):
    source: str
    target: str
    text: str | None  # None where the file is missing, or not for all to read
    is_provider: bool = False  # a file of libibverbs' provider, which exists and whose text is not read


@dataclass
class Configuration:
    files: dict[str, str] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)


def configure(runtime: str, facts: Facts, mounts: list[Mount], environment: Environment) -> Configuration:
    for mount in mounts:
        if not re.fullmatch(r"/[\w./+-]+", mount.source, re.ASCII):
            message = f"This path cannot stand in the configuration of {runtime}."
            remedy = "Give the file a path of letters, digits, dots, hyphens and underscores."
            raise NoSafePlanError(finding("no_safe_plan", mount.source, message, remedy))
    return _RUNTIMES[runtime](facts, mounts, environment)


def has_cri_o(facts: Facts) -> bool:
    return "cri-o" in facts.get("container_runtimes", {})


def _enroot(_facts: Facts, mounts: list[Mount], environment: Environment) -> Configuration:
    lines = []
    for mount in mounts:
        options = f"x-create=file,bind,ro,nosuid,nodev,{'' if mount.is_provider else 'noexec,'}nofail,silent"
        lines.append(f"{mount.source} {mount.target} none {options} 0 0")
    files = {paths.ENROOT_MOUNTS: own_file(lines)}
    if environment:
        files[paths.ENROOT_ENVIRONMENT] = own_file(assignments(environment))
    return Configuration(files)


def _podman(facts: Facts, mounts: list[Mount], environment: Environment) -> Configuration:
    """Configure Podman through mounts.conf, which skips a missing file. A missing volume would stop every container."""
    if has_cri_o(facts):
        message = f"CRI-O reads {paths.PODMAN_MOUNTS} too, and pods must not get the host's GID keys."
        remedy = "Pass podman `--volume /etc/nccl.conf:/etc/nccl.conf:ro`, and take it out of rdma_containers."
        return Configuration(notes=[finding("container_unconfigured", "podman", message, remedy)])
    existing = read_shared_file(facts, paths.PODMAN_MOUNTS)
    # Podman reads only one of the two files.
    defaults = text_of(facts, paths.PODMAN_DEFAULT_MOUNTS).splitlines() if existing.is_new else []
    lines = [line for line in defaults if line.startswith("/")]
    lines += [f"{mount.source}:{mount.target}" for mount in mounts]
    configuration = Configuration({paths.PODMAN_MOUNTS: existing.with_block(lines)})
    podman = facts.get("container_runtimes", {}).get("podman")
    # A user's container would not start with a higher limit than the user has.
    if facts["memlock"]["pam"] == "unlimited" and not (podman and podman.get("limit_files")):
        configuration.files[paths.PODMAN_MEMLOCK] = own_file(["[containers]", 'default_ulimits = ["memlock=-1:-1"]'])
    if environment and podman and podman["environment_files"]:
        message = f"{listed(podman['environment_files'])} sets `env`, which the collection's list would replace."
        remedy = f"Pass podman `--env-file {paths.LIBRARY_ENVIRONMENT}`, or take `env` out of that file."
        configuration.notes.append(finding("container_unconfigured", "podman", message, remedy))
    elif environment:
        variables = json.dumps(assignments(environment))
        configuration.files[paths.PODMAN_ENVIRONMENT] = own_file(["[containers]", f"env = {variables}"])
    return configuration


def _apptainer(facts: Facts, mounts: list[Mount], _environment: Environment) -> Configuration:
    """Configure Apptainer to bind copies of the files, because it starts no container while a bind's
    source is missing.
    """
    if paths.APPTAINER_CONF not in facts["files"]:
        message = f"{paths.APPTAINER_CONF} does not exist, and only Apptainer's package should make it."
        remedy = f"Install Apptainer and run {SITE} again, or take it out of rdma_containers."
        return Configuration(notes=[finding("container_unconfigured", "apptainer", message, remedy)])
    files, lines = {}, []
    for mount in mounts:
        if mount.text is not None:
            copy = paths.APPTAINER_COPY.format(mount.target.strip("/").replace("/", "-"))
            files[copy] = mount.text
            lines.append(f"bind path = {copy}:{mount.target}")
    files[paths.APPTAINER_CONF] = read_shared_file(facts, paths.APPTAINER_CONF).with_block(lines)
    notes = []
    if binds := [f"{mount.source}:{mount.target}" for mount in mounts if mount.is_provider]:
        message = "Its containers do not get the NICs' provider, because a missing bind would stop every container."
        notes.append(finding("container_unconfigured", "apptainer", message, f"Pass `--bind {','.join(binds)}`."))
    return Configuration(files, notes)


_RUNTIMES: dict[str, Callable[[Facts, list[Mount], Environment], Configuration]] = {
    "docker": lambda *__: Configuration(),  # it has only the CDI file
    "enroot": _enroot,
    "podman": _podman,
    "apptainer": _apptainer,
}
