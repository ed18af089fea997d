"""Where the libraries' keys stand: ucx.conf, and an environment for those that have no file."""

from __future__ import annotations

import posixpath
import re

from .. import paths
from ..fabric.nccl_model import Environment
from .shared_file import SharedFile

HEADER = f"# {paths.MARKER}."
_UCX_LINE_LENGTH = 199  # it takes the rest for a line of its own
_SECTION = re.compile(r"^\ufeff?[ \t]*\[", re.MULTILINE)
_UCX_KEY = re.compile(r"^\ufeff?[ \t]*(UCX_\w+)[ \t]*[=:][ \t]*(\S*).*\n?", re.MULTILINE)
_VARIABLE = re.compile(r"""^\ufeff?[ \t]*(?:export[ \t]+)?(\w+)=["']?([^"'\s;]*)""", re.MULTILINE)


def assignments(keys: Environment, prefix: str = "") -> list[str]:
    return [f"{prefix}{key}={value}" for key, value in keys.items()]


def own_file(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in (HEADER, *lines))


def environment_of(keys: dict[str, Environment]) -> Environment:
    """Return, from each library's keys, the variables that a job needs."""
    environment: Environment = {}
    for library, own in keys.items():
        if library == "ucx":
            # One under /opt or in a wheel has a directory of its own.
            environment.update(too_long(own), UCX_CONFIG_DIR=posixpath.dirname(paths.UCX_CONF))
        else:
            environment.update(own)
    return environment


def too_long(keys: Environment) -> Environment:
    """Return those of UCX's keys that ucx.conf has no room for."""
    return {key: value for key, value in keys.items() if len(f"{key}={value}\n") > _UCX_LINE_LENGTH}


def environment_files(environment: Environment) -> dict[str, str]:
    """Return the files that set these variables.

    The first suits systemd's EnvironmentFile and Docker's --env-file, neither of which takes `export`.
    """
    return {
        paths.LIBRARY_ENVIRONMENT: own_file(assignments(environment)),
        paths.LIBRARY_PROFILE: own_file(assignments(environment, "export ")),
    }


def parse_environment(text: str) -> Environment:
    return dict(_VARIABLE.findall(text))


def ucx_conf(existing: SharedFile, keys: Environment) -> str:
    """Return the text of ucx.conf.

    The last definition of a key wins, and those in a section apply only to some CPUs.
    """
    top = _SECTION.split(existing.rest)[0]
    start = len(existing.rest) - len(existing.rest.removeprefix("\ufeff"))
    position = max((match.end() for match in _UCX_KEY.finditer(top)), default=start)
    fitting = {key: value for key, value in keys.items() if key not in too_long(keys)}
    return existing.with_block(assignments(fitting), position)


def parse_ucx_conf(text: str) -> Environment:
    """Return the keys that apply on every host."""
    lines = [line[:_UCX_LINE_LENGTH] for line in _SECTION.split(text)[0].split("\n")]
    return dict(_UCX_KEY.findall("\n".join(lines)))
