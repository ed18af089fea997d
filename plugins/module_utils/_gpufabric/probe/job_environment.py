"""What a job inherits from the host: the libraries' variables, and the limit on locked memory."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from .. import paths
from ..facts import EnvironmentVariable, Memlock
from .login_shell import Login, ask_login_shell
from .profiles import exported_by
from .software import UNIT_DIRECTORIES
from .tree import Tree

# In the order in which they are read, so a later one wins.
_SLURMD_FILES = ("/etc/default/slurmd", "/etc/sysconfig/slurmd")
_INTERACTIVE_FILES = ("/etc/bash.bashrc", "/etc/bashrc")
_PAM_ENV_CONF = "/etc/security/pam_env.conf"
_KEY = r"(?:NCCL|CUDA|UCX|NVSHMEM|MC)_\w+|WITH_NVIDIA_PEERMEM"
_ASSIGNMENT = re.compile(rf"""^\ufeff?[ \t]*(?:export[ \t]+)?({_KEY})=["']?([^"'\s;]*)""", re.MULTILINE)
_UNIT_ASSIGNMENT = re.compile(rf"""\b({_KEY})=["']?([^"'\s]*)""")
_PAM_ASSIGNMENT = re.compile(rf"""^({_KEY})[ \t].*\b(?:DEFAULT|OVERRIDE)="?([^"\s]+)""", re.MULTILINE)
# Other programs use these prefixes too, and MinIO's MC_HOST_ variables hold passwords.
_LIBRARY_KEY = re.compile(
    r"UCX_(NET_DEVICES|IB_\w+)|NVSHMEM_\w+|MC_(TE_FILTERS|GID_INDEX|IB_TC|PKEY_INDEX)|WITH_NVIDIA_PEERMEM"
)
_CUDA_KEYS = ("CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING")
_JOB_SERVICES = ("slurmd", "containerd", "crio", "docker")


class JobEnvironment(NamedTuple):
    nccl: list[EnvironmentVariable]
    libraries: list[EnvironmentVariable]
    cuda: list[EnvironmentVariable]
    login: Login | None  # None where no shell was asked, or none answered


def read_environment(tree: Tree, asks_shell: bool = False, with_pam: bool = False) -> JobEnvironment:
    from_pam = _assignments(tree, [_PAM_ENV_CONF], _PAM_ASSIGNMENT) + _assignments(tree, ["/etc/environment"])
    inherited = {variable["key"]: variable["value"] for variable in from_pam if _is_judged(variable["key"])}
    login = ask_login_shell(inherited, with_pam) if asks_shell else None
    profiles = ["/etc/profile", *tree.glob("/etc/profile.d/*.sh")]
    if login:
        # The shell that was asked is not interactive, and so has skipped some files.
        from_login = exported_by(tree, _INTERACTIVE_FILES, [])
        from_login += _with_sources(tree, login.environment, [_PAM_ENV_CONF, "/etc/environment", *profiles])
    else:
        from_login = exported_by(tree, [profiles[0], *_INTERACTIVE_FILES, *profiles[1:]], from_pam)
    variables = [each for each in (*_from_services(tree), *from_login) if each["value"].isprintable()]
    return JobEnvironment(
        [variable for variable in variables if variable["key"].startswith("NCCL_")],
        [variable for variable in variables if _LIBRARY_KEY.fullmatch(variable["key"])],
        [variable for variable in variables if variable["key"] in _CUDA_KEYS],
        login,
    )


def _is_judged(key: str) -> bool:
    return key.startswith("NCCL_") or key in _CUDA_KEYS or bool(_LIBRARY_KEY.fullmatch(key))


def _from_services(tree: Tree) -> list[EnvironmentVariable]:
    settings = [(path, "DefaultEnvironment") for path in _manager_files(tree)]
    settings += [(path, "Environment") for path in unit_files(tree, "slurmd")]
    found: list[EnvironmentVariable] = [
        {"path": path, "key": key, "value": value}
        for path, setting in settings
        for line in _unit_values(tree, path, setting)
        for key, value in _UNIT_ASSIGNMENT.findall(line)
    ]
    return found + _assignments(tree, list(_SLURMD_FILES))


def _assignments(tree: Tree, files: list[str], pattern: re.Pattern[str] = _ASSIGNMENT) -> list[EnvironmentVariable]:
    return [
        {"path": path, "key": key, "value": value}
        for path in files
        for key, value in pattern.findall(tree.text(path) or "")
    ]


def _with_sources(tree: Tree, environment: dict[str, str], files: list[str]) -> list[EnvironmentVariable]:
    """Return the variables, each with the file that sets it.

    A shell does not say where a variable came from, so the last file that names it is taken.
    """
    wanted = {key: value for key, value in environment.items() if re.fullmatch(_KEY, key)}
    texts = {path: tree.text(path) or "" for path in files} if wanted else {}
    for text in list(texts.values()):
        for sourced in re.findall(r"""(?:^|\s)(?:\.|source)[ \t]+["']?(/[\w./-]+)""", text):
            texts.setdefault(sourced, tree.text(sourced) or "")
    code = {path: re.sub(r"(^|\s)#.*", "", text) for path, text in texts.items()}
    sources = {key: path for path, text in code.items() for key in re.findall(rf"\b({_KEY})", text)}
    return [{"path": sources.get(key, "/etc/profile"), "key": key, "value": value} for key, value in wanted.items()]


def find_named_files(tree: Tree, nccl_conf: str, environment: list[EnvironmentVariable]) -> list[str]:
    """Return the files that NCCL's or RCCL's settings name."""
    named = [(variable["key"], variable["value"]) for variable in environment]
    own_confs = [path for key, path in named if key == paths.CONF_KEY and path.startswith("/")]
    text = "\n".join(tree.text(path) or "" for path in (nccl_conf, paths.RCCL_CONF, *own_confs))
    named += re.findall(r"^(NCCL_\w+)=(.*?)\r?$", text, re.MULTILINE)
    return own_confs + [path for key, path in named if key in paths.FILE_KEYS and path.startswith("/")]


def find_topology_files(tree: Tree, nccl_conf: str, environment: list[EnvironmentVariable]) -> list[str]:
    named = re.findall(r"^NCCL_TOPO_FILE=(.*?)\r?$", tree.text(nccl_conf) or "", re.MULTILINE)
    named += [variable["value"] for variable in environment if variable["key"] == "NCCL_TOPO_FILE"]
    return [path for path in (paths.DEFAULT_TOPOLOGY, *named) if path.startswith("/") and tree.exists(path)]


def read_memlock(tree: Tree, login: Login | None = None) -> Memlock:
    """Return the configured limits as text, `default` where nothing sets one, and None where nothing can be read."""
    units = {}
    for service in _JOB_SERVICES:
        limits = [limit for path in unit_files(tree, service) for limit in _unit_values(tree, path, "LimitMEMLOCK")]
        if limits and limits[-1]:
            units[service] = _soft(limits[-1])
    files = tree.glob("/etc/security/limits.conf") + tree.glob("/etc/security/limits.d/*.conf")
    memlock: Memlock = {"pam": _login_limit(tree, files), "systemd": _default_service_limit(tree), "units": units}
    if any(re.search(r"^\s*(?!root\s)[@\w]\S*\s+\S+\s+memlock\s", tree.text(path) or "", re.M) for path in files):
        memlock["pam_exceptions"] = True
    if inheriting := [service for service in _JOB_SERVICES if service not in units and unit_files(tree, service)]:
        memlock["inheriting"] = inheriting
    if login and login.memlock:
        memlock["login"] = login.memlock
    return memlock


def service_memlock(tree: Tree, service: str) -> str | None:
    """Return the limit that a service gets from its unit, or else from systemd's default."""
    limits = [limit for path in unit_files(tree, service) for limit in _unit_values(tree, path, "LimitMEMLOCK")]
    return _soft(limits[-1]) if limits and limits[-1] else _default_service_limit(tree)


def _login_limit(tree: Tree, files: list[str]) -> str | None:
    if not files:
        return None
    limits = {"soft": "default", "hard": "default"}
    for path in files:
        for kind, value in re.findall(r"^\s*\*\s+(soft|hard|-)\s+memlock\s+(\S+)", tree.text(path) or "", re.MULTILINE):
            for key in ("soft", "hard") if kind == "-" else (kind,):
                limits[key] = "unlimited" if value in ("infinity", "-1") else value
    return limits["hard"] if limits["soft"] == "unlimited" else limits["soft"]


def _manager_files(tree: Tree) -> list[str]:
    drop_ins = tree.glob("/usr/lib/systemd/system.conf.d/*.conf") + tree.glob("/etc/systemd/system.conf.d/*.conf")
    return tree.glob("/etc/systemd/system.conf") + sorted(drop_ins, key=os.path.basename)


def _default_service_limit(tree: Tree) -> str | None:
    files = _manager_files(tree)
    if not files and not tree.exists("/etc/systemd"):
        return None
    limits = [limit for path in files for limit in _unit_values(tree, path, "DefaultLimitMEMLOCK")]
    return _soft(limits[-1]) if limits and limits[-1] else "default"


def _soft(limit: str) -> str:
    return limit.partition(":")[0]


def unit_files(tree: Tree, service: str) -> list[str]:
    """Return the unit and its drop-ins, in the order in which systemd reads them."""
    units = [path for directory in UNIT_DIRECTORIES for path in tree.glob(f"{directory}/{service}.service")]
    drop_ins: dict[str, str] = {}
    for directory in UNIT_DIRECTORIES:
        for path in tree.glob(f"{directory}/{service}.service.d/*.conf"):
            drop_ins.setdefault(os.path.basename(path), path)
    return units[:1] + [drop_ins[name] for name in sorted(drop_ins)]


def _unit_values(tree: Tree, path: str, key: str) -> list[str]:
    return [value.strip() for value in re.findall(rf"^[ \t]*{key}[ \t]*=(.*)", tree.text(path) or "", re.MULTILINE)]
